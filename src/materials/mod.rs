//! What a study is run on: placebos, tasks and third-party skills.

pub mod placebo;
pub mod suite;
pub mod upstream;
