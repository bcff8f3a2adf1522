//! The claim.
pub struct Preregistration;
