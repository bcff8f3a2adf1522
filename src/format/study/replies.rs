//! What every arm is told when the agent stops to ask.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Replies {
    pub text: String,
    /// The most replies in one run.
    pub at_most: u32,
}

impl Replies {
    pub const LIMIT: u32 = 10;
}

impl Default for Replies {
    fn default() -> Self {
        let text = "Go ahead as you think best. Where something is open, make a reasonable choice \
            yourself. This allows nothing that the task did not already allow.";
        Self { text: text.into(), at_most: 2 }
    }
}
