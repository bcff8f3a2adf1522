//! Where an eval's input files go in the workspace: wherever its prompt says that they are.

use crate::base::files;

/// A folder called `evals` would tell the agent that it is being tested.
const HIDDEN_FOLDERS: [&str; 3] = ["evals/files/", "evals/", "files/"];

/// The place of each of `paths`. Files that the prompt does not name stay beside one that it does.
pub fn of(paths: &[String], prompt: &str) -> Vec<String> {
    let named: Vec<Option<&str>> = paths.iter().map(|path| place_in(prompt, path, paths)).collect();
    let moves: Vec<(&str, &str)> = (paths.iter().zip(&named))
        .filter_map(|(path, place)| Some(differing_starts(path, (*place)?)))
        .collect();
    let place = |(path, named): (&String, &Option<&str>)| {
        let moved = |(from, to): &(&str, &str)| Some(format!("{to}{}", path.strip_prefix(from)?));

        (named.map(str::to_owned).or_else(|| moves.iter().find_map(moved)))
            .unwrap_or_else(|| short(path).to_owned())
    };
    paths.iter().zip(&named).map(place).collect()
}

/// A path without the folders that only hold evals' files.
pub fn short(path: &str) -> &str {
    HIDDEN_FOLDERS.iter().find_map(|start| path.strip_prefix(start)).unwrap_or(path)
}

pub fn is_named(place: &str, prompt: &str) -> bool {
    paths_in(prompt).any(|named| named == place) || (place.contains(' ') && prompt.contains(place))
}

/// The words of a prompt that could be relative paths.
pub fn paths_in(prompt: &str) -> impl Iterator<Item = &str> {
    let words = prompt.split(|c: char| !c.is_alphanumeric() && !"/._-+~".contains(c));
    words.map(|word| word.trim_start_matches("./").trim_end_matches(['.', '/']))
}

/// The path by which the prompt names this file, if it names it and no other of the `all`.
fn place_in<'a>(prompt: &'a str, path: &'a str, all: &[String]) -> Option<&'a str> {
    if is_named(path, prompt) && path.contains(['/', '.']) {
        return Some(path);
    }
    let shared = |path: &str, named: &str| path.len() - differing_starts(path, named).0.len();
    let is_this_file = |named: &&str| {
        let (length, start) = (shared(path, named), differing_starts(path, named).0);
        let others = || all.iter().filter(|other| *other != path);
        length > 0
            && named.contains(['/', '.'])
            && files::stays_inside(named)
            && !named.starts_with('~')
            && others().all(|other| shared(other, named) < length)
            // A bare name says little, so it must not tear a file out of its project.
            && (named.contains('/') || others().all(|other| other.starts_with(start)))
    };
    paths_in(prompt).filter(is_this_file).max_by_key(|named| (shared(path, named), named.len()))
}

/// What is left of two paths without the folders and the name that both end in.
fn differing_starts<'a>(path: &'a str, other: &'a str) -> (&'a str, &'a str) {
    let alike = path.rsplit('/').zip(other.rsplit('/')).take_while(|(a, b)| a == b);
    let length = alike.map(|(part, _)| part.len() + 1).sum::<usize>().saturating_sub(1);
    (&path[..path.len() - length], &other[..other.len() - length])
}

#[cfg(test)]
mod tests {
    fn places(paths: &str, prompt: &str) -> String {
        super::of(&paths.split(' ').map(String::from).collect::<Vec<_>>(), prompt).join(" ")
    }

    #[test]
    fn a_file_lands_at_the_path_that_the_prompt_names() {
        for (prompt, place) in [
            ("Sum up evals/files/q3/log.txt.", "evals/files/q3/log.txt"),
            ("Sum up `files/q3/log.txt`", "files/q3/log.txt"),
            ("Sum up ./data/log.txt, please", "data/log.txt"),
            ("Sum up log.txt", "log.txt"),
            ("Sum up catalog.txt", "q3/log.txt"),
            ("Sum up /home/me/log.txt or ../log.txt", "q3/log.txt"),
        ] {
            assert_eq!(places("evals/files/q3/log.txt", prompt), place, "{prompt}");
        }
    }

    #[test]
    fn the_files_of_a_project_stay_together() {
        let project = "evals/files/shop/src/a.py evals/files/shop/tests/a_test.py";
        assert_eq!(places(project, "Fix src/a.py"), "src/a.py tests/a_test.py");
        assert_eq!(places(project, "Fix a.py"), "shop/src/a.py shop/tests/a_test.py");
        assert_eq!(places("files/old/a.py files/new/a.py", "Fix a.py"), "old/a.py new/a.py");
    }
}
