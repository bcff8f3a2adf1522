//! The table that the terminal and the pages both show. They differ only in what a cell holds.

use serde::Serialize;

#[derive(Clone, Debug, Serialize)]
pub struct Table<C> {
    pub headings: Vec<String>,
    pub rows: Vec<Vec<C>>,
}

impl<C> Table<C> {
    /// A table to fill row by row.
    pub fn new(headings: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let headings = headings.into_iter().map(|heading| heading.as_ref().to_owned());
        Self { headings: headings.collect(), rows: Vec::new() }
    }

    pub fn row(&mut self, cells: impl IntoIterator<Item = impl Into<C>>) {
        self.rows.push(cells.into_iter().map(Into::into).collect());
    }
}
