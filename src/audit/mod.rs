//! Audits of third-party skills.
