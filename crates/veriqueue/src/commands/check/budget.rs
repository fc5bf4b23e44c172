//! `check --budget`: as in the fleet, the most that a call can cost is set aside before it is made.

use tokio::sync::watch;
use veriqueue_pipeline::Delay;

pub struct Budget(watch::Sender<Funds>);

struct Funds {
    left_usd: f64,
    calls_in_flight: usize,
    is_spent: bool,
}

impl Budget {
    pub fn new(left_usd: f64) -> Self {
        Self(watch::Sender::new(Funds { left_usd, calls_in_flight: 0, is_spent: false }))
    }

    /// Whether a call has not fitted, with none in flight that could leave change.
    pub fn is_spent(&self) -> bool {
        self.0.borrow().is_spent
    }

    /// A call with no known price never fits.
    pub async fn reserve(&self, most_usd: Option<f64>) -> Result<(), Delay> {
        let (most_usd, mut settlements) = (most_usd.unwrap_or(f64::INFINITY), self.0.subscribe());
        loop {
            let mut answer = None;
            self.0.send_if_modified(|funds| {
                if most_usd <= funds.left_usd {
                    (funds.left_usd, funds.calls_in_flight) =
                        (funds.left_usd - most_usd, funds.calls_in_flight + 1);
                    answer = Some(Ok(()));
                } else if funds.calls_in_flight == 0 {
                    funds.is_spent = true;
                    answer = Some(Err(Delay::Halted));
                }
                false
            });
            match answer {
                Some(answer) => return answer,
                None => settlements.changed().await.map_err(|_| Delay::Halted)?,
            }
        }
    }

    pub fn settle(&self, calls: usize, change_usd: f64) {
        self.0.send_modify(|funds| {
            funds.left_usd += change_usd;
            funds.calls_in_flight -= calls;
        });
    }
}
