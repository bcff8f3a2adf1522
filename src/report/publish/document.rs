//! What a page says, before it is Markdown or HTML. All text here is unescaped.

use serde::Serialize;

use crate::base::text::keywords;

keywords! {
    pub enum Tone {
        Good = "good",
        Bad = "bad",
        Caution = "caution",
        Neutral = "neutral",
    }
}

keywords! {
    pub enum Weight {
        Plain = "plain",
            /// Only for our own words and figures, which Markdown can always make bold.
        Strong = "strong",
        Small = "small",
    }
}

/// One line of a cell.
#[derive(Clone, Debug, Serialize)]
pub struct Line {
    pub text: String,
    pub weight: Weight,
    pub tone: Option<Tone>,
    /// A path in the collection.
    pub link: Option<String>,
}

pub fn plain(text: impl ToString) -> Line {
    Line { text: text.to_string(), weight: Weight::Plain, tone: None, link: None }
}

pub fn strong(text: impl ToString) -> Line {
    Line { weight: Weight::Strong, ..plain(text) }
}

pub fn small(text: impl ToString) -> Line {
    Line { weight: Weight::Small, ..plain(text) }
}

impl Line {
    pub fn toned(self, tone: Tone) -> Self {
        Self { tone: Some(tone), ..self }
    }

    pub fn linked(self, path: impl Into<String>) -> Self {
        Self { link: Some(path.into()), ..self }
    }
}

pub type Cell = Vec<Line>;

pub type Table = crate::report::table::Table<Cell>;

impl Table {
    /// One row for each item. A column for which no item has a value is left out.
    pub fn of<'a, T>(items: &'a [T]) -> Columns<'a, T> {
        Columns { items, table: Self { headings: Vec::new(), rows: vec![Vec::new(); items.len()] } }
    }
}

pub struct Columns<'a, T> {
    items: &'a [T],
    table: Table,
}

impl<T> Columns<'_, T> {
    pub fn cells(mut self, heading: impl ToString, cell: impl Fn(&T) -> Cell) -> Self {
        let cells: Vec<Cell> = self.items.iter().map(cell).collect();
        if cells.iter().any(|cell| !cell.is_empty()) {
            self.table.headings.push(heading.to_string());
            self.table.rows.iter_mut().zip(cells).for_each(|(row, cell)| row.push(cell));
        }
        self
    }

    pub fn text(self, heading: impl ToString, text: impl Fn(&T) -> String) -> Self {
        self.cells(heading, |item| vec![plain(text(item))])
    }

    pub fn maybe(self, heading: impl ToString, text: impl Fn(&T) -> Option<String>) -> Self {
        self.cells(heading, |item| text(item).map(plain).into_iter().collect())
    }

    pub fn done(self) -> Table {
        self.table
    }
}

/// Text between backticks in a sentence is a name, and is set as code.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "kind", content = "body", rename_all = "snake_case")]
pub enum Part {
    Heading(String),
    Paragraph(String),
    Warning(String),
    List(Vec<String>),
    Table(Table),
    Facts(Vec<(&'static str, Line)>),
    Plot,
}

/// A sentence in pieces, each with whether it is code. Only plain names and commands are.
pub fn pieces(sentence: &str) -> Vec<(bool, &str)> {
    let is_plain = |name: &str| {
        !name.is_empty()
            && name.trim() == name
            && name.chars().all(|c| c.is_alphanumeric() || " ./=+-_".contains(c))
    };
    let ticks: Vec<usize> = sentence.match_indices('`').map(|(at, _)| at).collect();
    let (mut pieces, mut done) = (Vec::new(), 0);
    for pair in ticks.chunks_exact(2) {
        let (before, name) = (&sentence[done..pair[0]], &sentence[pair[0] + 1..pair[1]]);
        let touches_another = before.ends_with('`') || sentence[pair[1] + 1..].starts_with('`');
        if is_plain(name) && !touches_another {
            pieces.extend([(false, before), (true, name)]);
            done = pair[1] + 1;
        }
    }
    pieces.push((false, &sentence[done..]));
    pieces
}
