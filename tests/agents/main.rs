//! Agents and their sandbox, through the real binary.

#[path = "../support/mod.rs"]
mod support;

mod command;
mod containment;
mod doctor;
mod openai;
mod trial;
