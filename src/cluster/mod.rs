//! Running a study on many machines.
