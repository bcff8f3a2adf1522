//! Agents and their sandbox, through the real binary.

mod acp;
mod command;
mod containment;
mod doctor;
mod network;
mod openai;
mod replies;
mod trial;
