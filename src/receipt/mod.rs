//! What the evidence shows: the verdict, its checks, a skill's standing and the gate. Nothing here starts a process.

pub mod failures;
pub mod gate;
pub mod standing;
pub mod update;
pub mod verdict;
pub mod verify;
