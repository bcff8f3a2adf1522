//! `holdout`: text that only a task's hidden tests or its reference solution have.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::base::files::Tree;
use crate::format::task::Task;
use crate::placebo::LintRule;
use crate::placebo::leaks::{Identifiers, Leak, names_in};
use crate::placebo::markup::Style;
use crate::placebo::passage::{Passage, runs, span_of};
use crate::placebo::words;

const RUN_TERMS: usize = 8;
/// Larger files are skipped: they are data, and a placebo could not hold a useful part of one.
const MAX_FILE_BYTES: usize = 1 << 20;

pub struct Holdout {
    /// The file and number of each hidden line.
    lines: Vec<(String, usize)>,
    runs: HashMap<u64, usize>,
    identifiers: Identifiers,
}

impl Holdout {
    /// `shown` is text that every arm shows anyway: the skill's name and description.
    pub fn new(tasks: &[Task], shown: &str) -> Self {
        let (mut lines, mut all_runs, mut names) = (Vec::new(), HashMap::new(), Vec::new());
        for task in tasks {
            let visible = || {
                texts(&task.environment)
                    .map(|(_, text)| text)
                    .chain([task.instruction.as_str(), shown])
            };
            let visible_runs: HashSet<u64> = visible()
                .flat_map(|text| {
                    runs(&words::of(text), RUN_TERMS).map(|(key, _)| key).collect::<Vec<_>>()
                })
                .collect();
            let visible_names: BTreeSet<&str> = visible().flat_map(names_in).collect();
            for (folder, files) in [("tests", &task.tests), ("solution", &task.solution)] {
                for (path, text) in texts(files) {
                    let (passage, first) = (Passage::new(text, Style::Code, &[]), lines.len());
                    for (key, run) in runs(&passage.terms, RUN_TERMS)
                        .filter(|(key, _)| !visible_runs.contains(key))
                    {
                        all_runs.entry(key).or_insert(first + passage.line_at(run[0].span.start));
                    }
                    for (index, line) in passage.text.split_inclusive('\n').enumerate() {
                        let hidden = names_in(line).filter(|name| !visible_names.contains(name));
                        names.extend(hidden.map(|name| (name.to_owned(), lines.len())));
                        lines.push((format!("{}/{folder}/{path}", task.name), index + 1));
                    }
                }
            }
        }
        Self {
            identifiers: Identifiers::new(names.iter().map(|(name, line)| (name.as_str(), *line))),
            lines,
            runs: all_runs,
        }
    }

    pub fn leaks(&self, passage: &Passage) -> Vec<Leak<'static>> {
        if self.lines.is_empty() {
            return Vec::new();
        }
        let copied = runs(&passage.terms, RUN_TERMS).filter_map(|(key, run)| {
            Some((span_of(run), "text".to_owned(), *self.runs.get(&key)?))
        });
        let named = self
            .identifiers
            .find(&passage.text)
            .into_iter()
            .map(|(span, name, line)| (span, format!("`{name}`"), line));
        // The hidden line itself is not quoted, since a lint's output may be published.
        let leak = |(span, what, line): (_, String, usize)| {
            let (file, line) = &self.lines[line];
            Leak::new(
                LintRule::Holdout,
                span,
                format!("holds {what} of hidden `{file}` line {line}"),
            )
        };
        copied.chain(named).map(leak).collect()
    }
}

fn texts(files: &Tree) -> impl Iterator<Item = (&str, &str)> {
    files
        .iter()
        .filter(|(_, entry)| entry.bytes.len() <= MAX_FILE_BYTES)
        .filter_map(|(path, entry)| Some((path, entry.text()?)))
}
