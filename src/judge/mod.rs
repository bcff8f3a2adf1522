//! Model graders.
