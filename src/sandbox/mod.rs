//! Confining agents and graders.
pub struct Sandbox;
