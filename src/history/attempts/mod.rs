//! A skill's earlier attempts, each of which halves alpha.

mod count;
mod find;

pub use count::{Attempt, Count, Withdrawn, since_last_admission};
pub use find::AttemptIndex;
