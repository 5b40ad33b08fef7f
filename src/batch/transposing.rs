//! Copying between rows and `LANES` lanes in tiles of four by four, which takes a quarter of the loads and stores.

use std::arch::x86_64::*;

use crate::real::{MOST_LANES, extract_singly, insert_singly};

#[inline]
#[target_feature(enable = "avx2")]
fn transposed([a, b, c, d]: [__m256d; 4]) -> [__m256d; 4] {
    let (even, odd) = (
        [_mm256_unpacklo_pd(a, b), _mm256_unpacklo_pd(c, d)],
        [_mm256_unpackhi_pd(a, b), _mm256_unpackhi_pd(c, d)],
    );
    [
        _mm256_permute2f128_pd::<0x20>(even[0], even[1]),
        _mm256_permute2f128_pd::<0x20>(odd[0], odd[1]),
        _mm256_permute2f128_pd::<0x31>(even[0], even[1]),
        _mm256_permute2f128_pd::<0x31>(odd[0], odd[1]),
    ]
}

/// Where the tiles of a row start. The last may overlap the one before it.
#[inline(always)]
fn starts(length: usize) -> impl Iterator<Item = usize> {
    (0..length.div_ceil(4)).map(move |tile| (4 * tile).min(length - 4))
}

/// As [`crate::real::Lanes::insert`].
#[target_feature(enable = "avx2")]
pub fn insert<const LANES: usize>(packed: &mut [f64], rows: &[&[f64]; MOST_LANES]) {
    let length = packed.len() / LANES;
    if length < 4 {
        return insert_singly(packed, &rows[..LANES]);
    }
    for (group, rows) in rows[..LANES].as_chunks::<4>().0.iter().enumerate() {
        let Some(any) = rows.iter().find(|row| row.len() >= length) else { continue };
        let [a, b, c, d] = rows.map(|row| -i64::from(row.len() >= length));
        let given = _mm256_castsi256_pd(_mm256_setr_epi64x(a, b, c, d));
        let sources = rows.map(|row| if row.len() >= length { row.as_ptr() } else { any.as_ptr() });
        for start in starts(length) {
            // SAFETY: each source has `length` numbers, and `packed` as many for each lane.
            unsafe {
                let load = |lane: usize| _mm256_loadu_pd(sources[lane].add(start));
                for (k, quad) in transposed([load(0), load(1), load(2), load(3)]).into_iter().enumerate() {
                    let place = packed.as_mut_ptr().add((start + k) * LANES + 4 * group);
                    _mm256_storeu_pd(place, _mm256_blendv_pd(_mm256_loadu_pd(place), quad, given));
                }
            }
        }
    }
}

/// As [`crate::real::Lanes::extract`].
#[target_feature(enable = "avx2")]
pub fn extract<const LANES: usize>(packed: &[f64], rows: &mut [&mut [f64]; MOST_LANES]) {
    let length = packed.len() / LANES;
    if length < 4 {
        return extract_singly(packed, &mut rows[..LANES]);
    }
    for (group, rows) in rows[..LANES].as_chunks_mut::<4>().0.iter_mut().enumerate() {
        let targets = rows.each_mut().map(|row| (row.len() >= length).then_some(row.as_mut_ptr()));
        for start in starts(length).take_while(|_| targets != [None; 4]) {
            // SAFETY: as above.
            unsafe {
                let load = |k: usize| _mm256_loadu_pd(packed.as_ptr().add((start + k) * LANES + 4 * group));
                for (target, quad) in
                    targets.into_iter().zip(transposed([load(0), load(1), load(2), load(3)]))
                {
                    if let Some(target) = target {
                        _mm256_storeu_pd(target.add(start), quad);
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tiles_copy_what_single_numbers_do<const LANES: usize>() {
        for (length, given) in (0..14).flat_map(|length| (0..1 << LANES).map(move |given| (length, given))) {
            let row =
                |lane: usize| (0..length * (given >> lane & 1)).map(|k| (100 * lane + k) as f64).collect();
            let mut rows: [Vec<f64>; MOST_LANES] = std::array::from_fn(row);
            let before: Vec<f64> = (0..length * LANES).map(|k| -1.0 - k as f64).collect();
            let (mut packed, mut expected, sources) =
                (before.clone(), before.clone(), rows.each_ref().map(Vec::as_slice));
            // SAFETY, here and below: the caller has checked for the instructions.
            unsafe { insert::<LANES>(&mut packed, &sources) };
            insert_singly(&mut expected, &sources[..LANES]);
            assert_eq!(packed, expected);

            let mut expected = rows.clone();
            unsafe { extract::<LANES>(&before, &mut rows.each_mut().map(Vec::as_mut_slice)) };
            extract_singly(&before, &mut expected.each_mut().map(Vec::as_mut_slice)[..LANES]);
            assert_eq!(rows, expected);
        }
    }

    #[test]
    fn tiles_copy_any_choice_of_lanes() {
        if is_x86_feature_detected!("avx2") {
            tiles_copy_what_single_numbers_do::<4>();
            tiles_copy_what_single_numbers_do::<8>();
        }
    }
}
