//! A Llama model on the CPU, answering many prompts at once.

mod chat;
mod config;
mod engine;
mod llama;
mod memory;
#[cfg(test)]
mod tests;

pub use chat::Chat;
pub use config::Config;
pub use engine::{Engine, Request, Schedule, Stop};
pub use llama::Llama;
