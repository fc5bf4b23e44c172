//! How wide an interval must be when many are looked at together.

/// The chance that noise alone makes any of the comparisons seem to show a change.
const FALSE_ALARM_CHANCE: f64 = 0.05;
/// No normal variable is ever this many standard deviations from its mean.
const FARTHEST_Z: f64 = 10.0;
const BISECTIONS: usize = 40;

/// The z for each of so many comparisons, with Bonferroni's correction. Without it, one of twenty
/// groups that have not changed would seem to have.
pub(crate) fn corrected_z(comparisons: usize) -> f64 {
    let chance = FALSE_ALARM_CHANCE / comparisons.max(1) as f64;
    let mut near: f64 = 0.0;
    let mut far = FARTHEST_Z;
    for _ in 0..BISECTIONS {
        let z = near.midpoint(far);
        let chance_beyond_z = libm::erfc(z / 2_f64.sqrt());
        if chance_beyond_z > chance {
            near = z;
        } else {
            far = z;
        }
    }
    near
}
