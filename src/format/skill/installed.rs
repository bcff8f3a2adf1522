//! What of a skill an agent is given. Its evals never are, since they hold the answers.

use std::collections::BTreeSet;
use std::path::Path;

use aho_corasick::AhoCorasick;
use globset::{Glob, GlobSetBuilder};
use serde_json::Value;

use super::evals::{self, BUNDLED_FOLDERS, EvalFile, EvalFolder, INPUT_FILES_LINE};
use super::{MAIN_FILE, Skill};
use crate::base::files::{Digest, Entry, Tree};
use crate::error::{Error, Result};
use crate::format::study::terms::Delivery;
use crate::format::study::{Lock, Terms};
use crate::format::task::Task;

/// The folders that go with a file of evals that lies directly in a skill's folder.
const BESIDE_EVALS: [&str; 5] = ["fixtures", "graders", "tasks", "results", "expected"];
/// A text is known by its first words. A shorter one may stand in a page by chance.
const PASSAGE_WORDS: std::ops::RangeInclusive<usize> = 6..=30;

impl Skill {
    /// What an agent is given: all but its evals, their outputs and the `exclude` globs. Also
    /// gives the paths left out.
    pub fn installed(&self, exclude: &[String]) -> Result<(Self, Vec<String>)> {
        self.without_evals(exclude, &[])
    }

    /// What a new study installs. It also lacks the files that give an imported task away.
    pub fn installed_for(&self, terms: &Terms, tasks: &[Task]) -> Result<(Self, Vec<String>)> {
        match terms.delivery {
            // Only the body reaches the agent.
            Delivery::Rules => self.without(&terms.exclude, &BTreeSet::new()),
            _ => self.without_evals(&terms.exclude, tasks),
        }
    }

    /// What a registered study installed. It follows the lock's list of files, so that a release
    /// which knows more formats of evals still verifies it.
    pub fn installed_by(&self, lock: &Lock) -> Result<(Self, Vec<String>)> {
        let listed = match lock.terms.delivery {
            // Here the list also has the bundled files, which the study's copy keeps.
            Delivery::Rules => BTreeSet::new(),
            _ => lock.skill.left_out.iter().cloned().collect(),
        };
        self.without(&lock.terms.exclude, &listed)
    }

    /// The digest of the files that the `exclude` globs leave out, apart from evals, if there are any.
    pub fn excluded_digest(&self, exclude: &[String]) -> Result<Option<Digest>> {
        if exclude.is_empty() {
            return Ok(None);
        }
        let (_, left_out) = self.without(exclude, &BTreeSet::new())?;
        let (_, evals) = self.without(&[], &BTreeSet::new())?;
        let mut excluded = self.files.with_unix_line_ends();
        let is_in = |paths: &[String], path: &str| paths.iter().any(|it| it == path);
        excluded.retain(|path, _| is_in(&left_out, path) && !is_in(&evals, path));
        Ok((!excluded.is_empty()).then(|| excluded.digest()))
    }

    fn without_evals(&self, exclude: &[String], tasks: &[Task]) -> Result<(Self, Vec<String>)> {
        let (rest, left_out) = self.without(exclude, &BTreeSet::new())?;
        let evals = rest.evals(tasks)?;
        if evals.is_empty() { Ok((rest, left_out)) } else { self.without(exclude, &evals) }
    }

    /// The skill without `evals/`, the `exclude` globs and the files `evals`.
    fn without(&self, exclude: &[String], evals: &BTreeSet<String>) -> Result<(Self, Vec<String>)> {
        let invalid = |cause: globset::Error| {
            Error::new(format!("`exclude`: {cause}"))
                .help("write a path or a glob, such as `tests/` or `*.png`")
        };
        let mut globs = GlobSetBuilder::new();
        let is_plugin = self.files.get(MAIN_FILE).is_none();
        let usual = [evals::FOLDER].into_iter().chain(is_plugin.then_some("skills/*/evals"));
        for pattern in exclude.iter().map(String::as_str).chain(usual) {
            let pattern = pattern.trim_start_matches("./").trim_matches('/');
            globs.add(Glob::new(pattern).map_err(invalid)?);
            globs.add(Glob::new(&format!("{pattern}/**")).map_err(invalid)?);
        }
        let globs = globs.build().map_err(invalid)?;
        let paths = self.files.iter().map(|(path, _)| path);
        let left_out: Vec<String> = paths
            .filter(|path| *path != MAIN_FILE && (globs.is_match(path) || evals.contains(*path)))
            .map(str::to_owned)
            .collect();
        let mut skill = self.clone();
        for path in &left_out {
            skill.files.remove(path);
        }
        if is_plugin && !left_out.is_empty() {
            skill = Self::from_tree(skill.files, &self.name)?;
        }
        Ok((skill, left_out))
    }

    /// The paths of its evals and their outputs, and of the files that give `tasks` away.
    fn evals(&self, tasks: &[Task]) -> Result<BTreeSet<String>> {
        let members = self.plugin(None)?.map(|plugin| plugin.members).unwrap_or_default();
        let main_files: BTreeSet<String> =
            members.iter().map(|member| member.path_of(MAIN_FILE)).collect();
        let mut roots: BTreeSet<&str> =
            main_files.iter().filter_map(|path| path.strip_suffix(MAIN_FILE)).collect();
        roots.insert("");
        let imports = Imports::of(tasks);
        let mut found = BTreeSet::new();
        for root in &roots {
            let is_own = |path: &str| {
                roots.iter().rfind(|other| path.starts_with(**other)).is_some_and(|it| it == root)
            };
            let own = self.files.iter().filter(|(path, _)| is_own(path));
            let own: Tree = own.map(|(path, entry)| (&path[root.len()..], entry.clone())).collect();
            let places = places_of_evals(&own, &self.text, &imports);
            for (path, _) in own.iter() {
                if Path::new(path).ancestors().any(|place| places.contains(place)) {
                    found.insert(format!("{root}{path}"));
                }
            }
        }
        found.retain(|path| path != MAIN_FILE && !main_files.contains(path));
        Ok(found)
    }
}

/// The files and folders of one skill that are evals or their outputs. `text` is the skill's own.
fn places_of_evals<'a>(files: &'a Tree, text: &str, imports: &Imports) -> BTreeSet<&'a Path> {
    let mut places = BTreeSet::new();
    for (path, entry) in files.iter() {
        let (top, _) = path.split_once('/').unwrap_or_default();
        if top.eq_ignore_ascii_case(evals::FOLDER) {
            places.insert(Path::new(top));
            continue;
        }
        let gives_task_away = imports.are_in(path, entry);
        if gives_task_away {
            places.insert(Path::new(path));
        } else if BUNDLED_FOLDERS.contains(&top) {
            continue;
        }
        let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
        let outermost = folders_above(path).find(|above| holds_only_evals(above));
        let is_case = match EvalFolder::of(|name| files.get(&format!("{folder}/{name}")).is_some())
        {
            Some(EvalFolder::Tessl) => true,
            Some(EvalFolder::PluginEval) => outermost.is_some(),
            None => false,
        };
        let is_results = evals::has_name_of_results(name) && !text.contains(name);
        let may_be_evals =
            gives_task_away || outermost.is_some() || evals::is_named_for_evals(name);
        let is_evals = evals::has_usual_name(name)
            || (may_be_evals || !text.contains(name))
                && parsed(path, entry).as_ref().and_then(EvalFile::of).is_some();
        if is_case || is_results || is_evals {
            places.insert(Path::new(outermost.unwrap_or(if is_case { folder } else { path })));
        }
        if is_evals && folder.is_empty() {
            let unused = BESIDE_EVALS.into_iter().filter(|it| !text.contains(&format!("{it}/")));
            places.extend(unused.map(Path::new));
        }
    }
    places
}

/// The folders that hold `path`, outermost first.
fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    path.match_indices('/').map(|(end, _)| &path[..end])
}

/// Whether a folder is named as those of evals, or of skill-creator's outputs, are.
fn holds_only_evals(folder: &str) -> bool {
    let name = folder.rsplit('/').next().unwrap_or(folder);
    evals::is_named_for_evals(name)
        || name.ends_with("workspace")
        || name.ends_with("results")
        || name.starts_with("iteration-")
}

fn parsed(path: &str, entry: &Entry) -> Option<Value> {
    let path = Some(Path::new(path)).filter(|path| evals::is_json_or_yaml(path))?;
    evals::parse(path, &entry.decoded()?).ok()
}

/// Finds the first words of what a study's imported tasks say.
struct Imports {
    prompts: Passages,
    assertions: Passages,
}

impl Imports {
    fn of(tasks: &[Task]) -> Self {
        let imported = || tasks.iter().filter(|task| task.is_imported);
        let prompts = imported().filter_map(|task| task.instruction.split(INPUT_FILES_LINE).next());
        let assertions = imported().flat_map(|task| &task.assertions).map(String::as_str);
        Self { prompts: Passages::of(prompts), assertions: Passages::of(assertions) }
    }

    /// Whether a file repeats a task's prompt, as evals, their transcripts and their reports do.
    /// Evals that make their prompts from a template are known by an assertion.
    fn are_in(&self, path: &str, entry: &Entry) -> bool {
        if self.prompts.0.is_none() && self.assertions.0.is_none() {
            return false;
        }
        let document = parsed(path, entry);
        // Writing it again undoes JSON's `\u` escapes.
        let text = document.as_ref().map(|value| value.to_string().replace("\\n", " "));
        let text = text.or_else(|| entry.decoded()).unwrap_or_default();
        let text = words(&text).collect::<Vec<_>>().join(" ");
        let is_evals = document.as_ref().and_then(EvalFile::of).is_some();
        self.prompts.are_in(&text) || is_evals && self.assertions.are_in(&text)
    }
}

/// The first words of some texts, if any is long enough.
struct Passages(Option<AhoCorasick>);

impl Passages {
    fn of<'a>(texts: impl Iterator<Item = &'a str>) -> Self {
        let opening = |text| {
            let words: Vec<&str> = words(text).take(*PASSAGE_WORDS.end()).collect();
            PASSAGE_WORDS.contains(&words.len()).then(|| words.join(" "))
        };
        let openings: Vec<String> = texts.filter_map(opening).collect();
        Self(AhoCorasick::new(&openings).ok().filter(|_| !openings.is_empty()))
    }

    fn are_in(&self, text: &str) -> bool {
        self.0.as_ref().is_some_and(|passages| passages.is_match(text))
    }
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "---\nname: notes\n---\nFill in forms.json, as in references/a.md.\n";
    const ASSERTION: &str = "It gives each measurement in whole metres";
    const EVALS: &str = r#"[{"question": "Which gate?", "ground_truth": "The north one"}]"#;

    fn left_out(files: &[(&str, &str)], tasks: &[Task]) -> String {
        let files = files.iter().map(|(path, text)| (*path, Entry::file(text)));
        let skill = Skill::from_tree(files.collect(), "notes").unwrap();
        skill.without_evals(&[], tasks).unwrap().1.join(" ")
    }

    fn imported(prompt: &str) -> Task {
        let settings = format!("[metadata]\nimported_from = 'a'\nassertions = ['{ASSERTION}']");
        let files = [("instruction.md", Entry::file(prompt)), ("task.toml", Entry::file(settings))];
        Task::from_files("t", &Tree::from_iter(files), &Tree::default(), Path::new("t")).unwrap()
    }

    #[test]
    fn evals_and_their_outputs_are_left_out_wherever_they_lie() {
        for files in [
            &[("eval.yaml", "broken: ["), ("fixtures/expected.txt", "21")][..],
            &[("Evals/a.txt", "21")],
            &[("quiz.json", EVALS)],
            &[("tests/data/expected.txt", "21"), ("tests/deep/quiz.yml", EVALS)],
            &[("one/criteria.json", "{}"), ("one/task.md", "Count")],
            &[("notes-workspace/a/grading.json", "{}"), ("notes-workspace/b/out.md", "21")],
            &[("BENCHMARK.md", "96%")],
        ] {
            let all = [files, &[(MAIN_FILE, TEXT), ("references/a.md", "A page")]].concat();
            let paths: Vec<&str> = files.iter().map(|(path, _)| *path).collect();
            assert_eq!(left_out(&all, &[]), paths.join(" "));
        }
    }

    #[test]
    fn what_the_skill_itself_uses_is_installed() {
        let files = [
            (MAIN_FILE, TEXT),
            ("assets/eval.yaml", EVALS),
            ("forms.json", EVALS),
            ("prompts/review/prompt.md", "Review it"),
            ("tests/test_script.py", "assert True"),
        ];
        assert_eq!(left_out(&files, &[]), "");
    }

    #[test]
    fn what_a_task_came_from_and_what_repeats_its_prompt_are_left_out() {
        let prompt = "How many gates has the café\nby the mill?";
        let files = [
            (MAIN_FILE, &*format!("{TEXT}{prompt}")),
            ("assets/quiz.json", &*format!(r#"[{{"prompt": "{{a}}", "rubric": "{ASSERTION}"}}]"#)),
            ("references/a.md", ASSERTION),
            ("references/run.json", r#"["How many gates has the caf\u00e9\nby the mill? 21"]"#),
            ("report.md", "> How many gates has the **café** by the mill?\n\n21"),
        ];
        assert_eq!(
            left_out(&files, &[imported(prompt)]),
            "assets/quiz.json references/run.json report.md"
        );
    }

    #[test]
    fn a_plugins_skill_that_is_named_for_evals_loses_only_its_own() {
        let files = [
            (".claude-plugin/plugin.json", r#"{"name": "office"}"#),
            ("skills/test-writer/SKILL.md", TEXT),
            ("skills/test-writer/eval.yaml", EVALS),
            ("skills/test-writer/guide.md", "A page"),
        ];
        assert_eq!(left_out(&files, &[]), "skills/test-writer/eval.yaml");
    }
}
