//! Plain `make` on a machine that has no libclang.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;
use std::{env, fs};

use xhash_testkit::{repo_root, report_skip};

/// What `make` tells a user who is not root, and who has only these programs and no package.
/// `None` if this machine lacks one of them.
fn advice_with(programs: &[&str]) -> Option<String> {
    let machine = tempfile::tempdir().expect("a directory");
    let machine = machine.path();
    let path = env::var_os("PATH").expect("PATH");
    for program in programs {
        let mut places = env::split_paths(&path).map(|it| it.join(program));
        symlink(places.find(|it| it.exists())?, machine.join(program)).expect("a link");
    }
    fs::write(machine.join("id"), "#!/bin/sh\necho 1000\n").expect("a script");
    fs::set_permissions(machine.join("id"), fs::Permissions::from_mode(0o755)).expect("a mode");

    let mut make = Command::new(machine.join("make"));
    make.current_dir(repo_root()).env_clear();
    make.envs(["PATH", "XHASH_USR", "DPKG_ADMINDIR"].map(|name| (name, machine)));
    let output = make.output().expect("make");
    let commands = String::from_utf8_lossy(&output.stdout);
    assert!(!output.status.success() && !commands.contains("cargo"));
    Some(String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
fn make_names_the_debian_packages() {
    let Some(advice) = advice_with(&["make", "uname", "dirname", "dpkg-query"]) else {
        return report_skip("this is not Debian or Ubuntu");
    };
    let is_command = |line: &str| line.contains("apt-get install") && line.contains("libclang-dev");
    assert!(advice.lines().any(is_command), "{advice}");
}

#[test]
fn make_names_the_packages_of_other_systems() {
    let advice = advice_with(&["make", "uname", "cat"]).expect("the programs");
    for part in ["dnf install clang-devel", "LIBCLANG_PATH"] {
        assert!(advice.contains(part), "{advice}");
    }
}
