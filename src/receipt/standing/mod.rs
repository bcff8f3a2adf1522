//! Where each study and each skill stands.

mod label;
mod tasks;

pub use label::{Label, refusals};
pub use tasks::{TaskOwner, TaskOwners};
