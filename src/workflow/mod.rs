//! A user's whole job, made of the acts of the protocol.

pub mod audit;
pub mod catalogue;
pub mod cluster;
pub mod gate;
pub mod planning;
pub mod scaffold;
pub mod sequence;
pub mod status;
pub mod survey;
pub mod test;
