//! A study's two files: the claim that a person writes, and the lock that `register` makes of it.

pub mod lock;
mod name;
pub mod preregistration;
pub mod rule;
pub mod terms;

pub use lock::Lock;
pub use name::StudyName;
pub use preregistration::Preregistration;
pub use terms::Terms;
