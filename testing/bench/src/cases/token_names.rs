//! Memory where a set's member, or a field's name, is a token.

use super::{Case, Rounds, Size, sets, short};
use crate::bench::Bench;
use crate::results::{Reading, Section, Target};
use crate::shape::Shape;
use crate::subject::Subject::{self, Sorted, Xhash};
use crate::token::Token::{self, Base64Url, Code, Hex, Uuid};

const ONCE: Rounds = Rounds::each(1);
const SESSIONS_A_USER: u64 = 5;

/// A kind of token, its title, and the targets for large sets, small sets and hashes.
const KINDS: [(Token, &str, [f64; 3]); 3] = [
    (Uuid, "UUIDs", [0.35, 0.80, 0.78]),
    (Hex(32), "hex tokens", [0.35, 0.80, 0.78]),
    (Base64Url(43), "base64url tokens", [0.53, 0.85, 0.89]),
];

pub fn cases(size: Size) -> Vec<Case> {
    let count = size.of(125_000);
    let of_sets = Case::fresh("token-names-sets", ONCE, move |subject| {
        let readings = KINDS.map(|(token, title, targets)| {
            let shapes = sets::shapes(count).map(|shape| shape.with_names("", token));
            [0, 1]
                .map(|nth| in_sets(subject, shapes[nth], title).target(Target::Ratio(targets[nth])))
        });
        readings.into_iter().flatten().collect()
    });
    let of_hashes = Case::fresh("token-names-hashes", ONCE, move |subject| {
        let users = Shape::hashes(count / SESSIONS_A_USER, SESSIONS_A_USER).with_values([Code; 3]);
        let readings = KINDS.map(|(token, title, [.., most])| {
            in_hashes(subject, users.with_names("session:", token), title)
                .target(Target::Ratio(most))
        });
        readings.into()
    });
    vec![
        of_sets.only(&[Xhash, Sorted]),
        of_hashes.only(Subject::JUDGED),
    ]
}

fn in_sets(subject: Subject, shape: Shape, title: &str) -> Reading {
    let label = format!(
        "{} {title}, per member, against sorted sets",
        sets::title(shape)
    );
    let reading = Section::Sets.bytes(label, sets::bytes_a_member(subject, shape));
    reading.between(Xhash, Sorted)
}

fn in_hashes(subject: Subject, shape: Shape, title: &str) -> Reading {
    let (bench, empty) = Bench::for_memory(subject);
    bench.load(&shape);
    bench.read_back(&shape);
    let (users, each) = (short(shape.keys), shape.fields_each);
    let label = format!("{users} hashes of {each} fields named by {title}, per field");
    Section::Memory.bytes(
        label,
        bench.growth_since(empty).used / shape.fields() as f64,
    )
}
