//! Reads the results in a folder. Where it holds several experiments, they are never pooled.

mod search;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use self::search::Found;
use super::batch::Batch;
use super::tools::{Tool, harbor, inspect, skill_creator};
use super::{Wanted, source};
use crate::base::files;
use crate::base::text::{self, count};
use crate::error::{Error, IoContext, Result, shown};
use crate::rule::figures;

/// The files of one tool that belong together.
struct Experiment {
    tool: Tool,
    folder: PathBuf,
    files: Vec<PathBuf>,
}

pub fn read(folder: &Path, wanted: Wanted) -> Result<Batch> {
    let root = files::normalise(&std::path::absolute(folder).cannot("read", folder)?);
    let found = search::search(&root)?;
    let mut experiments = group(&found, &root);
    if experiments.is_empty() {
        return match found.tables.first() {
            None => Ok(Batch::default()),
            Some(table) => Err(Error::new("holds no results of a known tool").help(format!(
                "if a table has the runs, give it by name, as in `sugarpill analyze {}`",
                quoted(table)
            ))),
        };
    }
    let chosen =
        experiments.remove(choose(&experiments, &root, wanted.selection.study.as_deref())?);
    let mut batch = chosen.read(wanted)?;
    if !experiments.is_empty() {
        batch.left_out.push(format!(
            "The other results in {}. Only those of {} in `{}` were read.",
            figures::names(&Vec::from_iter(experiments.iter().map(|other| other.name(&root)))),
            chosen.tool,
            chosen.name(&root)
        ));
    }
    batch.left_out.extend(chosen.gaps(&found));
    Ok(batch)
}

/// The folder of a summary, if skill-creator's gradings or Harbor's trials lie beside it.
pub fn with_runs_beside(summary: &Path) -> Option<&Path> {
    let name = [skill_creator::BENCHMARK, harbor::RESULT]
        .into_iter()
        .find(|name| summary.ends_with(name))?;
    let folder = summary.parent().filter(|parent| *parent != "").unwrap_or(Path::new("."));
    let root = files::normalise(&std::path::absolute(folder).ok()?);
    let is_its_own = |one: &Experiment| {
        let has_runs = one.has_gradings() || one.tool == Tool::Harbor && one.files.len() > 1;
        has_runs && one.folder == root && one.files.contains(&root.join(name))
    };
    group(&search::search(&root).ok()?, &root).iter().any(is_its_own).then_some(folder)
}

/// Sorts the files into experiments, of which the latest of a series comes last.
fn group(found: &Found, root: &Path) -> Vec<Experiment> {
    let mut experiments: Vec<Experiment> = Vec::new();
    for (tool, path) in &found.results {
        let parent = path.parent().unwrap_or(root);
        let folder = match tool {
            Tool::Harbor | Tool::Inspect => root,
            _ if skill_creator::is_grading(path) => {
                let iteration =
                    skill_creator::Place::of(path).map_or(root, |place| place.iteration);
                // An older layout has the evals in `iteration-N/runs`.
                iteration.parent().filter(|_| iteration.ends_with("runs")).unwrap_or(iteration)
            }
            Tool::SkillReceipts if parent == root.join("runs") => root,
            _ => parent,
        };
        let folder = if folder.starts_with(root) { folder } else { root };
        match experiments.iter_mut().rfind(|one| one.tool == *tool && one.folder == folder) {
            Some(experiment) => experiment.files.push(path.clone()),
            None => experiments.push(Experiment {
                tool: *tool,
                folder: folder.to_owned(),
                files: vec![path.clone()],
            }),
        }
    }
    // Any JSON looks like a table, so it is read only where there is nothing else.
    if experiments.iter().any(|one| one.tool != Tool::Table) {
        experiments.retain(|one| one.tool != Tool::Table);
    }
    for one in experiments.iter_mut().filter(|one| matches!(one.tool, Tool::Harbor | Tool::Inspect))
    {
        let holds_all = |folder: &&Path| one.files.iter().all(|file| file.starts_with(folder));
        // A lone trial still belongs to its job's folder.
        let below = if one.tool == Tool::Harbor && one.files.len() == 1 { 2 } else { 1 };
        let common = one.files[0].ancestors().skip(below).find(holds_all);
        one.folder = common.filter(|folder| folder.starts_with(root)).unwrap_or(root).to_owned();
    }
    experiments.sort_by(|a, b| (a.order(), a.tool).cmp(&(b.order(), b.tool)));
    experiments
}

/// The one in the folder itself, or else the latest of a series. Gives its index.
fn choose(experiments: &[Experiment], root: &Path, study: Option<&str>) -> Result<usize> {
    let mut left: Vec<(usize, &Experiment)> = experiments.iter().enumerate().collect();
    let mut prefer = |is_better: &dyn Fn(&Experiment) -> bool| {
        if left.iter().any(|(_, one)| is_better(one)) {
            left.retain(|(_, one)| is_better(one));
        }
    };
    prefer(&|one| {
        let names =
            study.into_iter().flat_map(|name| [name.to_owned(), format!("{name}-workspace")]);
        let below = one.folder.strip_prefix(root).unwrap_or(&one.folder);
        names.into_iter().any(|name| below.iter().any(|part| part == name.as_str()))
    });
    // A summary never hides the gradings below it.
    let has_gradings_below = |one: &Experiment| {
        experiments
            .iter()
            .any(|other| other.has_gradings() && other.folder.starts_with(&one.folder))
    };
    prefer(&|one| one.tool != Tool::SkillCreator || one.has_gradings() || !has_gradings_below(one));
    prefer(&|one| one.folder == root);
    let ((first_index, first), (last_index, _)) = (left[0], left[left.len() - 1]);
    if left.iter().all(|(_, one)| one.folder == first.folder) {
        return Ok(first_index);
    }
    let in_series = |(_, one): &(usize, &Experiment)| {
        let is_iteration = one.order().1.starts_with("iteration");
        (one.tool, one.folder.parent()) == (first.tool, first.folder.parent())
            && (is_iteration || one.tool == Tool::PluginEval && one.order().1.is_empty())
    };
    if left.iter().all(in_series) {
        return Ok(last_index);
    }
    let names = Vec::from_iter(left.iter().map(|(_, one)| one.name(root)));
    Err(Error::new(format!("holds {} sets of results: {}", names.len(), figures::names(&names)))
        .help(format!("give one of them, as in `sugarpill analyze {}`", quoted(&first.folder))))
}

impl Experiment {
    fn read(&self, wanted: Wanted) -> Result<Batch> {
        let Self { tool, folder, files } = self;
        match tool {
            Tool::SkillCreator => return skill_creator::read_all(files),
            Tool::Harbor => return harbor::read_all(folder, files, wanted.selection),
            Tool::Inspect => return inspect::read_all(folder, files, wanted.selection),
            _ => {}
        }
        let mut all = Batch::default();
        for path in files {
            all.append(source::file(path, wanted)?);
        }
        let pools = files.len() > 1 && matches!(tool, Tool::PluginEval | Tool::Promptfoo);
        Ok(all.remark(pools, "The folder's files are pooled, as further trials of the same tasks."))
    }

    fn has_gradings(&self) -> bool {
        self.files.iter().any(|file| skill_creator::is_grading(file))
    }

    fn name(&self, root: &Path) -> String {
        let below = self.folder.strip_prefix(root).ok().filter(|below| *below != "");
        below.unwrap_or(Path::new(".")).display().to_string()
    }

    /// Sorts `iteration-9` before `iteration-10`, and names without a number before both.
    fn order(&self) -> (Option<&Path>, &str, Vec<u64>) {
        let name = self.folder.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        let numbers =
            name.split(|c: char| !c.is_ascii_digit()).filter_map(|part| part.parse().ok());
        let word = name.split(|c: char| !c.is_alphabetic()).next().unwrap_or_default();
        (self.folder.parent(), word, numbers.collect())
    }

    /// Names the runs in its folder that left no result, or none that can be read.
    fn gaps(&self, found: &Found) -> Vec<String> {
        let is_inside = |path: &&PathBuf| path.starts_with(&self.folder);
        let gradings = || self.files.iter().filter(|file| skill_creator::is_grading(file));
        let above: HashSet<&Path> = gradings().flat_map(|file| file.ancestors()).collect();
        // A grading may also lie beside the folder of its run.
        let beside: HashSet<Option<&Path>> = gradings().map(|file| file.parent()).collect();
        let is_empty = |folder: &&PathBuf| {
            !above.contains(folder.as_path()) && !beside.contains(&folder.parent())
        };
        let mut ungraded: Vec<&PathBuf> =
            found.run_folders.iter().filter(is_inside).filter(is_empty).collect();
        ungraded.dedup_by(|inner, outer| inner.starts_with(outer));
        let mut gaps = Vec::new();
        if let Some(first) = ungraded.first().filter(|_| self.has_gradings()) {
            let folders = count(ungraded.len(), "run folder");
            let first = shown(first).display();
            gaps.push(format!("{folders} without a grading.json, such as {first}."));
        }
        let is_own = |error: &&Error| error.path.as_ref().is_some_and(|path| is_inside(&path));
        let broken: Vec<&Error> = found.broken.iter().filter(is_own).collect();
        gaps.extend(broken.first().map(|first| {
            format!("{} that cannot be read, such as {first}.", count(broken.len(), "file"))
        }));
        gaps
    }
}

fn quoted(path: &Path) -> String {
    text::shell_word(&shown(path).to_string_lossy())
}
