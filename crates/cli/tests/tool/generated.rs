//! Shell completions and man pages, which need no server.

use std::process::{Command, Stdio};

use crate::support::Run;

const TOOL: &str = env!("CARGO_BIN_EXE_xhash");

fn run(program: &str, arguments: &[&str]) -> Run {
    let mut command = Command::new(program);
    command.args(arguments);
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    Run::of(command.spawn().unwrap())
}

/// What bash offers for the last of these words.
fn completions(words: &str) -> String {
    let script = r#"source <("$0" completions bash)
        COMP_WORDS=(xhash $1)
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _xhash xhash "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}""#;
    let run = run("bash", &["-c", script, TOOL, words]);
    assert_eq!(run.stderr, "");
    run.stdout.trim().to_owned()
}

#[test]
fn bash_completes_commands_options_and_values() {
    assert_eq!(completions("mig"), "migrate");
    assert_eq!(completions("migrate --delete-so"), "--delete-source");
    assert_eq!(completions("plan --cace"), "--cacert");
    assert_eq!(completions("convert --to x"), "xhash xset");
}

#[test]
fn a_script_is_all_that_is_printed() {
    for shell in ["bash", "zsh", "fish", "elvish", "powershell"] {
        let plain = run(TOOL, &["completions", shell]);
        assert_eq!((plain.status, &plain.stderr[..]), (Some(0), ""));
        assert!(plain.stdout.contains("delete-source"), "{shell}");
        let with_json = run(TOOL, &["completions", shell, "--json"]);
        assert_eq!(with_json.stdout, plain.stdout);
    }
    run(TOOL, &["completions", "csh"]).check_usage("possible values");
}

#[test]
fn every_command_has_a_man_page() {
    let temporary = tempfile::tempdir().unwrap();
    let directory = temporary.path().join("man1");
    let write = |more: &[&str]| {
        let words = [&["man-pages", directory.to_str().unwrap()], more].concat();
        assert_eq!(run(TOOL, &words).status, Some(0));
    };
    write(&["--dry-run"]);
    assert!(!directory.exists());
    write(&[]);

    let page = |name: &str| std::fs::read_to_string(directory.join(name)).expect(name);
    assert!(page("xhash.1").contains("Exit status"));
    let help = run(TOOL, &["--help"]).stdout;
    let (_, list) = help.split_once("Commands:\n").unwrap();
    let commands = (list.lines()).map_while(|line| line.split_whitespace().next());
    let commands: Vec<_> = commands.filter(|&name| name != "help").collect();
    assert!(commands.contains(&"migrate"));
    for name in commands {
        assert!(page(&format!("xhash-{name}.1")).contains(r"\-\-port"));
    }
    let below_a_file = directory.join("xhash.1/more");
    run(TOOL, &["man-pages", below_a_file.to_str().unwrap()]).check_error("cannot write to");
}
