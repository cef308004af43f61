//! The links between Markdown pages.

use std::fs;
use std::path::Path;

/// The links of the pages under `directory` whose file or heading does not exist.
pub fn broken_links(directory: &Path) -> Vec<String> {
    let mut broken = Vec::new();
    for entry in fs::read_dir(directory).expect("a directory") {
        let path = entry.expect("an entry").path();
        if path.is_dir() {
            broken.extend(broken_links(&path));
        } else if path.extension().is_some_and(|it| it == "md") {
            let page = prose_of(&path);
            let ends = page.split("](").skip(1).filter_map(|it| it.split_once(')'));
            let links = ends.map(|(link, _)| link).filter(|it| !it.contains("://"));
            let dead = links.filter(|link| !leads_somewhere(&path, link));
            broken.extend(dead.map(|link| format!("{}: {link}", path.display())));
        }
    }
    broken
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = match file {
        "" => page.to_owned(),
        _ => page.with_file_name(file),
    };
    target.exists() && (anchor.is_empty() || anchors_of(&target).iter().any(|it| it == anchor))
}

fn anchors_of(page: &Path) -> Vec<String> {
    let anchor = |heading: &str| {
        let mut anchor = heading.trim_start_matches(['#', ' ']).replace(' ', "-");
        anchor.retain(|it| it.is_alphanumeric() || "-_".contains(it));
        anchor.to_lowercase()
    };
    let page = prose_of(page);
    let headings = page.lines().filter(|line| line.starts_with('#'));
    headings.map(anchor).collect()
}

/// The page without its fenced code.
fn prose_of(page: &Path) -> String {
    let page = fs::read_to_string(page).expect("a page");
    page.split("```").step_by(2).collect()
}

#[test]
fn a_missing_file_or_heading_is_a_broken_link() {
    let directory = tempfile::tempdir().expect("a directory");
    let page = directory.path().join("docs/a.md");
    fs::create_dir(directory.path().join("docs")).expect("a directory");
    let text = "# A `b`\n[1](#a-b) [2](../docs/a.md#a-b) [3](a.md#c) [4](b.md)";
    fs::write(&page, text).expect("a page");
    let expected = ["a.md#c", "b.md"].map(|link| format!("{}: {link}", page.display()));
    assert_eq!(broken_links(directory.path()), expected);
}
