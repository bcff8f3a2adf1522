use super::skill_creator::{grading, put_gradings};
use super::{Folder, assert_says};

#[test]
fn of_several_iterations_the_latest_is_read() {
    let folder = Folder::new();
    put_gradings(&folder, |task, arm| format!("iteration-9/eval-{task}/{arm}"));
    folder.put("iteration-10/eval-1/with_skill/grading.json", grading(1, "0"));
    let analysis = folder.read(".");
    assert_eq!(analysis.counts(), "on 0/1");
    assert_says(&analysis.said(), "Left out: The other results in `iteration-9`");
    assert_says(&folder.refusal("."), "has only one arm, `on`");
}

#[test]
fn the_results_of_several_skills_are_never_pooled() {
    let folder = Folder::new();
    for skill in ["notes", "tags"] {
        put_gradings(&folder, |task, arm| {
            format!("{skill}-workspace/iteration-1/eval-{task}/{arm}")
        });
    }
    assert_says(&folder.refusal("."), "holds 2 sets of results: `notes-workspace/iteration-1` and");
    assert_eq!(folder.read(". --study tags").counts(), "off 0/2, on 2/2");
}

#[test]
fn a_summary_does_not_hide_the_gradings_in_a_folder_below_it() {
    let folder = Folder::new();
    put_gradings(&folder, |task, arm| format!("work/eval-{task}/{arm}"));
    folder.put("benchmark.json", r#"{"with_skill": {"pass_rate": 0.1}}"#);
    assert_eq!(folder.read(".").counts(), "off 0/2, on 2/2");
}

#[test]
fn a_folder_without_results_names_a_table_in_it() {
    let folder = Folder::new();
    folder.put("package.json", r#"{"name": "notes"}"#);
    assert_says(&folder.refusal("."), "holds no runs");
    folder.put("data/runs.csv", "task,arm,pass");
    assert_says(&folder.refusal("."), "data/runs.csv`");
}
