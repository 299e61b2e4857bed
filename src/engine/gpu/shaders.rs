//! The WGSL sources, and the Rust twins of their structs. Each shader explains its own `Job`.

use std::marker::PhantomData;

use bytemuck::{Pod, Zeroable};

/// An offset that points nowhere.
pub(super) const NONE: u32 = u32::MAX;
/// The counters that workgroups add their tickets to.
pub(super) const RECEIPTS: usize = 64;
/// The size of a workgroup, but for the tiled products and the scores.
pub(super) const THREADS: usize = 256;
/// The size of theirs. Each thread takes a quad of columns.
pub(super) const TILE_THREADS: usize = 128;
/// Rows that a workgroup covers with a thread for each quad of lanes.
pub(super) const SLOTS: usize = 64;

/// See `common.wgsl`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Stage {
    pub first_job: u32,
    pub step: u32,
    pub ticket: u32,
    pub first_across: u32,
    pub first_deep: u32,
}

/// See `vectors.wgsl`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Vectors {
    pub form: u32,
    pub length: u32,
    pub reach: u32,
    pub weights: u32,
    pub source: u32,
    pub image: u32,
    pub basis: u32,
    pub capacity: u32,
    pub design: u32,
}

/// A whole WGSL module.
#[derive(Clone, Copy, Debug)]
pub(super) struct Source {
    pub name: &'static str,
    pub text: &'static str,
}

/// A shader that takes jobs of type `J`.
#[derive(Clone, Copy)]
pub(super) struct Shader<J> {
    pub source: Source,
    job: PhantomData<J>,
}

#[cfg(test)]
macro_rules! assert_layout {
    ($shader:ident, $name:literal, $twin:ident: $($field:ident)+) => {
        let fields = vec![$((stringify!($field).to_owned(), std::mem::offset_of!($twin, $field))),+];
        assert_eq!(layout_of($shader.source, $name), (fields, size_of::<$twin>()));
    };
}

/// Defines each shader with its job, and a test that the job has the same layout on both sides.
macro_rules! shaders {
    ($($name:ident = $($file:literal)&+ takes $job:ident { $($field:ident $(: $kind:ty)?),+ })+) => {
        $(
            #[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
            #[repr(C)]
            pub(super) struct $job {
                $(pub $field: shaders!(@kind $($kind)?),)+
            }

            pub(super) const $name: Shader<$job> = Shader {
                source: Source {
                    name: stringify!($name),
                    text: concat!(
                        include_str!("../../../shaders/common.wgsl"),
                        $(include_str!(concat!("../../../shaders/", $file, ".wgsl"))),+
                    ),
                },
                job: PhantomData,
            };
        )+

        #[cfg(test)]
        const ALL: &[Source] = &[$($name.source),+];

        #[test]
        fn jobs_have_the_same_layout_in_rust_and_wgsl() {
            use tests::layout_of;
            $(assert_layout!($name, "Job", $job: $($field)+);)+
        }
    };
    (@kind) => { u32 };
    (@kind $kind:ty) => { $kind };
}

shaders! {
    WEIGHTS = "weights" takes WeightsJob { exponents, narrowing: f32, traces, size, reach, weights }
    TRANSPOSE = "transpose" takes TransposeJob { members, size, marks, cursor, entries }
    SPARSE_PRODUCT = "sparse_product" takes SparseJob {
        is_spread, is_among_samples, members, reach, blocks, block_count, marks, slot_bits, weights, source, image
    }
    EXPLICIT_PRODUCT = "explicit_product" takes ExplicitJob { kernels, source, image }
    LANCZOS = "vectors" & "lanczos" takes LanczosJob { vectors: Vectors, products, tridiagonal, restart_noise: f32 }
    PROBES = "vectors" & "probes" takes ProbesJob { vectors: Vectors, steps, first_probe, taken, results }
    SQUARE_TRACE = "square_trace" takes TraceJob { left, count, members, first_column, right, total }
    DENSIFY = "densify" takes DensifyJob { members, count, is_for_distances, table, member_stride, row_stride }
    SCORES = "scores" takes ScoresJob { members, count, table, width, squares, scales, caps, tangent_count }
    WEIGHTED_SUMS = "tiled_product" & "weighted_sums" takes SumsJob {
        members, size, weights, table, is_by_feature, stride, width, sums
    }
    LOCAL_DISTANCE = "tiled_product" & "local_distance" takes DistanceJob {
        members, size, weights, table, stride, totals, distances
    }
    WEIGHTED_UNIFRAC = "weighted_unifrac" takes UnifracJob {
        members, weights, table, stride, branches, branch_count, amounts, distances
    }
    GOWER = "gower" takes GowerJob { kernels }
    QUADRATIC_FORMS = "tiled_product" & "quadratic_forms" takes FormsJob {
        kernels, first_row, end_row, contrasts, width, sums
    }
    ADD_PARTS = "add_parts" takes PartsJob { parts, part_count, length, total }
    COTANGENTS = "cotangents" takes CotangentsJob {
        statistics, draws, curves, curve_count, least_complement: f32, combined
    }
}

/// What nearly every run needs.
pub(super) const USUAL: [Source; 8] = [
    WEIGHTS.source,
    TRANSPOSE.source,
    SPARSE_PRODUCT.source,
    LANCZOS.source,
    SQUARE_TRACE.source,
    DENSIFY.source,
    SCORES.source,
    WEIGHTED_SUMS.source,
];

/// The shapes that the host must know to size a dispatch or a table, each named as in its shader.
pub(super) mod shape {
    pub const MEMBERS_IN_BLOCK: usize = 8;
    pub const ROWS_IN_BLOCK: usize = 16;
    pub const LINES_IN_BLOCK: usize = 8;
    pub const BLOCK_HEIGHT: usize = 16;
    pub const BLOCK_WIDTH: usize = 32;
    pub const SIDE: usize = 32;
}

#[cfg(test)]
mod tests {
    use naga::{
        Module, TypeInner,
        back::{hlsl, msl},
        valid::{Capabilities, ValidationFlags, Validator},
    };

    use super::{shape::*, *};
    use crate::numeric::{Curve, Curves};

    fn parse(source: Source) -> Module {
        naga::front::wgsl::parse_str(source.text)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source.text)))
    }

    #[test]
    fn every_shader_needs_no_optional_feature_and_translates_to_metal_and_hlsl() {
        for &source in ALL {
            let module = parse(source);
            let info = Validator::new(ValidationFlags::all(), Capabilities::empty())
                .validate(&module)
                .unwrap_or_else(|error| panic!("{}", error.emit_to_string(source.text)));
            let options = msl::Options { lang_version: (2, 0), ..Default::default() };
            let (metal, translated) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
            assert!(metal.contains("kernel void") && translated.entry_point_names.iter().all(Result::is_ok));
            let mut text = String::new();
            let translated = hlsl::Writer::new(&mut text, &Default::default(), &Default::default())
                .write(&module, &info, None)
                .unwrap();
            assert!(text.contains("numthreads") && translated.entry_point_names.iter().all(Result::is_ok));
        }
    }

    pub fn layout_of(source: Source, name: &str) -> (Vec<(String, usize)>, usize) {
        let module = parse(source);
        let (_, found) = module.types.iter().find(|(_, found)| found.name.as_deref() == Some(name)).unwrap();
        let TypeInner::Struct { members, span } = &found.inner else { panic!("{name} is no struct") };
        (members.iter().map(|member| (member.name.clone().unwrap(), member.offset as usize)).collect(), *span as usize)
    }

    #[test]
    fn shared_structs_have_the_same_layout_in_rust_and_wgsl() {
        assert_layout!(LANCZOS, "Stage", Stage: first_job step ticket first_across first_deep);
        assert_layout!(LANCZOS, "Vectors", Vectors: form length reach weights source image basis capacity design);
    }

    #[test]
    fn shapes_are_the_same_in_rust_and_wgsl() {
        let mut shapes = vec![
            (WEIGHTS.source, "RECEIPTS", RECEIPTS),
            (PROBES.source, "PROBES", crate::engine::probes::PROBES),
            (SPARSE_PRODUCT.source, "SLOTS", SLOTS),
            (WEIGHTED_UNIFRAC.source, "SLOTS", SLOTS),
            (WEIGHTED_UNIFRAC.source, "SIDE", SIDE),
            (TRANSPOSE.source, "MEMBERS_IN_BLOCK", MEMBERS_IN_BLOCK),
            (EXPLICIT_PRODUCT.source, "ROWS_IN_BLOCK", ROWS_IN_BLOCK),
            (GOWER.source, "LINES_IN_BLOCK", LINES_IN_BLOCK),
            (LOCAL_DISTANCE.source, "BLOCK_HEIGHT", BLOCK_HEIGHT),
            (LOCAL_DISTANCE.source, "BLOCK_WIDTH", BLOCK_WIDTH),
            (COTANGENTS.source, "TERMS", Curves::new([&Curve::default(); 8]).table().count() - 4),
        ];
        for &source in ALL {
            let is_tiled = source.name == "SCORES" || source.text.contains("STAGED_ROWS");
            shapes.push((source, "THREADS", if is_tiled { TILE_THREADS } else { THREADS }));
        }
        for (source, name, value) in shapes {
            assert!(source.text.contains(&format!("const {name}: u32 = {value};")), "{name} in {}", source.name);
        }
    }
}
