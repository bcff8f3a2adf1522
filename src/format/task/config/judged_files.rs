//! `metadata.judged_files`: a path or a glob, or a list of them.

use globset::{Glob, GlobBuilder, GlobMatcher};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::base::files;

#[derive(Debug, PartialEq)]
pub struct JudgedFiles(Vec<Glob>);

impl JudgedFiles {
    pub fn matchers(&self) -> Vec<GlobMatcher> {
        self.0.iter().map(Glob::compile_matcher).collect()
    }
}

impl<'de> Deserialize<'de> for JudgedFiles {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let given = match toml::Value::deserialize(from)? {
            toml::Value::Array(several) => several,
            one => vec![one],
        };
        let glob = |value: &toml::Value| {
            let path = value.as_str().map(|path| path.trim_start_matches("./"));
            let glob = path
                .filter(|path| files::stays_inside(path))
                .and_then(|path| GlobBuilder::new(path).case_insensitive(true).build().ok());
            glob.ok_or_else(|| {
                D::Error::custom(format!(
                    "{value} is not a file of the workspace; \
                    write its path from there, such as \"report.docx\" or \"*.pdf\""
                ))
            })
        };
        given.iter().map(glob).collect::<Result<_, _>>().map(Self)
    }
}
