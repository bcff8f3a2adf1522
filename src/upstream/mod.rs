//! Third-party skills.
