//! What a user does to a study: start, register, run, regrade, withdraw, and the commands that chain them.

pub mod archive;
pub mod audit;
pub mod cluster;
pub mod evidence;
pub mod planning;
pub mod practice;
pub mod prepare;
pub mod register;
pub mod regrade;
pub mod run;
pub mod scaffold;
pub mod sequence;
pub mod test;
pub mod upstream;
pub mod withdraw;
