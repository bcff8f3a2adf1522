//! The acts of a study: register, run, verify and withdraw.

pub mod register;
pub mod run;
pub mod update;
pub mod verify;
pub mod withdraw;
