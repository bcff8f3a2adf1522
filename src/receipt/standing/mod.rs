//! Where each study and each skill stands.

mod label;
mod tasks;

pub use tasks::TaskOwner;
