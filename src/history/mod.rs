//! What the commit graph says of a study.
