//! The policy's `runners`: a study counts only if they signed all of it.

use crate::format::policy::{Policy, Refusal};
use crate::protocol::verify::Receipt;

/// Why a policy refuses the signatures of a study's runs, if it does.
pub fn refusal(policy: &Policy, receipt: &Receipt) -> Option<Refusal> {
    let signatures = &receipt.signatures;
    let is_demanded = !policy.runners.is_empty() && receipt.runs.logged > 0;
    (is_demanded && !signatures.are_all_by(&policy.runners)).then(|| {
        let fault = format!(
            "the policy demands that a listed runner sign every run, and this study was {}",
            signatures.summary
        );
        Refusal::new("runners", fault)
    })
}
