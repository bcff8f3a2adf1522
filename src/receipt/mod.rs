//! What the evidence shows: the verdict, its checks, a skill's standing and the gate. Nothing here starts a process.

pub mod catalogue;
pub mod gate;
pub mod standing;
pub mod status;
pub mod survey;
pub mod update;
pub mod verdict;
pub mod verify;
