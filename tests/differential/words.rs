//! The awkward arguments that commands are made of.

use fastrand::Rng;

#[rustfmt::skip]
const INTEGERS: &[&str] = &[
    "0", "1", "-1", "2", "3", "10", "-7", "2147483647", "2147483648", "-2147483649", "4294967297",
    "4611686018427387904", "9223372036854775", "9223372036854776", "9223372036854775806",
    "9223372036854775807", "-9223372036854775807", "-9223372036854775808",
];

#[rustfmt::skip]
const ALMOST_INTEGERS: &[&str] = &[
    "", " ", "-", "-0", "+1", "01", " 1", "1 ", "1\0", "1\n", "1.0", "1x", "9223372036854775808",
    "-9223372036854775809", "18446744073709551615", "18446744073709551616",
];

#[rustfmt::skip]
const FLOATS: &[&str] = &[
    "0.1", "0.2", "-0.3", "1.5", "-0.0", ".5", "5.", "3e3", "1E-5", "1e-20", "-1e-20", "1e18", "1e30",
    "123456789.123456789", "0x1p4", "1e4932", "-1e4932", "1e5000", "1e-5000", "inf", "-inf",
    "infinity", "nan", "1e", "1,5",
];

#[rustfmt::skip]
const KEYWORDS: &[&str] = &[
    "FIELDS", "fields", "EX", "PX", "EXAT", "PXAT", "KEEPTTL", "PERSIST", "FNX", "FXX", "NX", "XX",
    "GT", "LT", "WITHVALUES", "NOVALUES", "MATCH", "COUNT", "LIMIT", "TYPE", "FIELD", "bogus", "two\r\nlines",
    "%s%n", "nx\0", "FIELDS\0x",
];

#[rustfmt::skip]
const PATTERNS: &[&str] = &[
    "*", "", "**", "f*", "F*", "f?", "*1", "*1*2*", "f[0-4]", "f[4-0]*", "f[^1]*", "f[12", "f[]",
    "f[^]", "f[1-]", "[\\f]*", "\\f1", "f1\\", "f1", "?", "???*", "*\0*", SIGNED_RANGE, "*[",
];

/// The server compares its ends as C chars, which have a sign on x86-64 but not on aarch64.
pub const SIGNED_RANGE: &str = "[a-\u{ff}]*";

/// Lengths around those at which a name or value moves out of its page.
const LONG: &[usize] = &[64, 125, 126, 127, 128, 129, 255, 256, 1000, 6000];

pub fn integer(word: &[u8]) -> Option<i64> {
    std::str::from_utf8(word).ok()?.parse().ok()
}

pub fn pick(rng: &mut Rng, words: &[&str]) -> Vec<u8> {
    words[rng.usize(..words.len())].into()
}

/// `count` different field names, about a third of them odd.
pub fn names(rng: &mut Rng, count: usize) -> Vec<Vec<u8>> {
    let mut odd: Vec<Vec<u8>> = [&b""[..], b"\0", b"\xff\r\n", b"FIELDS", b"ex", b"1", b"-5"]
        .map(Vec::from)
        .into();
    rng.shuffle(&mut odd);
    let name = |number| {
        let mut plain = format!("f{number}").into_bytes();
        match number % 6 {
            4 => odd.pop().unwrap_or(plain),
            5 => {
                plain.resize(LONG[rng.usize(..LONG.len() - 1)], b'n');
                plain
            }
            _ => plain,
        }
    };
    (0..count).map(name).collect()
}

pub fn value(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..10) {
        0 => vec![rng.choice(*b"1v\0").expect("a byte"); LONG[rng.usize(..LONG.len())]],
        1 | 2 => (0..rng.usize(..40)).map(|_| rng.u8(..)).collect(),
        _ => number(rng),
    }
}

pub fn number(rng: &mut Rng) -> Vec<u8> {
    match rng.u8(..8) {
        0 => pick(rng, ALMOST_INTEGERS),
        1 | 2 => pick(rng, FLOATS),
        3 | 4 => pick(rng, INTEGERS),
        _ => rng.i32(-40..40).to_string().into(),
    }
}

pub fn pattern(rng: &mut Rng) -> Vec<u8> {
    pick(rng, PATTERNS)
}

/// Anything that might stand where it should not.
pub fn junk(rng: &mut Rng) -> Vec<u8> {
    if rng.bool() {
        pick(rng, KEYWORDS)
    } else {
        number(rng)
    }
}

pub fn in_any_case(rng: &mut Rng, word: &str) -> Vec<u8> {
    let is_mixed = rng.u8(..5) == 0;
    let letter = |byte: u8| {
        if is_mixed && rng.bool() {
            byte.to_ascii_lowercase()
        } else {
            byte
        }
    };
    word.bytes().map(letter).collect()
}
