use Role::{Aside, Assertion, Question, Unknown, Unreadable};

use super::*;

fn read(line: &str, header: Option<&str>) -> Vec<(Role, String)> {
    let claims = claims_by_segment(&[(line, header)], Language::English).into_iter().flatten();
    claims
        .filter(|claim| claim.role != Role::Citation)
        .map(|claim| (claim.role, claim.plain))
        .collect()
}

#[test]
fn only_what_is_asserted_is_set_against_other_claims() {
    let cases: &[(&str, &[&str])] = &[
        ("Thanks for asking, and I'm glad to help! Who pays $6?", &[]),
        ("## Returns\nHere are the steps:\n1. **Pack** it [2].", &["Pack it."]),
        ("The notes don't say who pays, when, or how.", &[]),
        ("The notes do not say why, but the fee is waived.", &["but the fee is waived."]),
        ("Based on the passages, it opens at nine (Passage 2).", &["it opens at nine."]),
        ("Based on the notes it is safe.", &["Based on the notes it is safe."]),
        ("I'm sorry but the claim failed.", &["but the claim failed."]),
        ("It cures flu although the notes do not say how.", &["It cures flu"]),
        ("# The fee is $6", &["The fee is $6"]),
        ("Did you know that the fee is waived?", &["the fee is waived."]),
        ("桥长三百米。", &["桥长三百米。"]),
    ];
    for (text, expected) in cases {
        let claims = claims(text, Language::English).into_iter().flatten();
        let found: Vec<_> = claims.filter(Claim::states).map(|claim| claim.plain).collect();
        assert_eq!(found, *expected, "{text}");
    }
}

#[test]
fn words_that_assert_nothing_are_kept_under_their_role() {
    let cases: &[(&str, &[(Role, &str)])] = &[
        ("## Free Parking", &[(Aside, "Free Parking")]),
        ("Thanks for the $500 that you paid.", &[(Aside, "Thanks for the $500 that you paid.")]),
        ("It is $6, okay?", &[(Assertion, "It is $6"), (Question, "okay?")]),
        (
            "It does not mention cats, so it is $6.",
            &[(Assertion, "so it is $6."), (Unknown, "cats")],
        ),
    ];
    for (text, expected) in cases {
        let expected: Vec<_> = expected.iter().map(|&(role, plain)| (role, plain.into())).collect();
        assert_eq!(read(text, None), expected, "{text}");
    }
}

#[test]
fn a_row_takes_its_headers_from_an_earlier_request_or_is_unreadable() {
    let row = "| Team | $25 | 10 |";
    let cells =
        ["Team plan price: $25", "Team plan seats: 10"].map(|cell| (Assertion, cell.into()));
    assert_eq!(read(row, Some("| Plan | Price | Seats |")), cells);
    assert!(read(row, None).iter().any(|(role, _)| *role == Unreadable));
}
