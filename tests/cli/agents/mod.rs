//! Agents and their sandbox, through the real binary.

mod acp;
mod command;
mod containment;
mod doctor;
mod openai;
mod replies;
mod trial;
