//! What the repository says of studies and skills: their order, attempts and exposure.

pub mod attempts;
pub mod exposure;
pub mod gated_skills;
pub mod order;
