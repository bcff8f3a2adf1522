//! The files of a collection, with a module for each format.

pub mod collection;
pub mod holdout;
pub mod log;
pub mod network;
pub mod part;
pub mod patch;
pub mod policy;
pub mod pricing;
pub mod skill;
pub mod study;
pub mod task;
pub mod transcript;
pub mod trial;
pub mod versions;
pub mod withdrawal;
