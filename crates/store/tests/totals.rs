//! The totals over all hashes. One test, since they belong to the process.

use xhash_store::{Deadline, Edit, Hash, PlainField, total_bytes, total_fields};

/// Each field comes twice, so that half of the records are dropped on the way.
fn rebuilt(hash: &Hash) -> Hash {
    Hash::build(2 * hash.len(), |add| {
        for field in hash.fields().chain(hash.fields()) {
            let (name, value) = (&field.name.to_vec(), &field.value.to_vec());
            add(PlainField {
                name,
                value,
                deadline: field.deadline,
            });
        }
    })
}

#[test]
fn the_totals_are_the_sums_over_the_hashes_that_exist() {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut hashes: [Hash; 3] = Default::default();
    let (mut most_pages, mut has_shrunk) = (0, false);
    for step in 0..if cfg!(miri) { 300 } else { 20_000 } {
        let which = rng.usize(..3);
        let number = rng.usize(..300);
        // Some names and values are too long for a page.
        let name = format!("{number:0width$}", width = [1, 9, 200][number % 3]);
        let value = vec![b'v'; [0, 20, 126, 500][rng.usize(..4)]];
        let deadline = Deadline::at(rng.u64(..100)).unwrap();
        let is_growing = step / 4000 % 2 == 0;
        match rng.usize(..1000) {
            0 => hashes[which] = hashes[(which + 1) % 3].clone(),
            1..4 => hashes[which] = rebuilt(&hashes[which]),
            4..20 => _ = hashes[which].reclaim_page(50, |_| true),
            20..100 => hashes[which].edit(name.as_bytes(), |_| Edit::Retime(Deadline::NEVER)),
            _ if is_growing => hashes[which].edit(name.as_bytes(), |_| Edit::Put(&value, deadline)),
            _ => hashes[which].edit(name.as_bytes(), |_| Edit::Remove),
        }
        let sum = |of: fn(&Hash) -> usize| hashes.iter().map(of).sum::<usize>();
        assert_eq!(total_fields(), sum(Hash::len));
        assert_eq!(total_bytes(), sum(|hash| hash.memory(usize::MAX)));
        most_pages = most_pages.max(sum(Hash::page_count));
        has_shrunk |= most_pages > 20 && sum(Hash::page_count) == 3;
    }
    assert!(has_shrunk || cfg!(miri));
    drop(hashes);
    assert_eq!((total_fields(), total_bytes()), (0, 0));
}
