//! The WGSL sources, and the Rust twins of their structs.

use bytemuck::{Pod, Zeroable};

/// Rows that a workgroup covers with a thread for each quad of lanes.
pub(super) const SLOTS: usize = 64;
/// Rows that a workgroup covers where several threads share each.
pub(super) const SLICED_ROWS: usize = 8;
/// Columns of the Gram matrix in a workgroup of `square_trace.wgsl`.
pub(super) const PANEL: usize = 64;
/// Samples along each side of a workgroup of `sample_pairs.wgsl`.
pub(super) const SIDE: usize = 32;

/// See `batch.wgsl`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Job {
    pub dimension: u32,
    pub members: u32,
    pub weights: u32,
    pub member_spans: u32,
    pub row_spans: u32,
    pub rows: u32,
    pub basis: u32,
    pub components: u32,
    pub scratch: u32,
    pub dense: u32,
    pub dense_stride: u32,
    pub tridiagonal: u32,
    pub squares: u32,
}

/// See `batch.wgsl`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Stage {
    pub step: u32,
    pub sweep: u32,
    pub design_rank: u32,
    pub restart_noise: f32,
}

/// An entry point, in files that follow `batch.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Shader {
    pub entry: &'static str,
    pub source: &'static str,
}

macro_rules! shaders {
    ($($name:ident = $entry:literal in $($file:literal)&+,)*) => {
        $(pub(super) const $name: Shader = Shader {
            entry: $entry,
            source: concat!(include_str!("../../../shaders/batch.wgsl"), $(include_str!(concat!("../../../shaders/", $file))),+),
        };)*
        #[cfg(test)]
        const ALL: &[Shader] = &[$($name),*];
    };
}

shaders! {
    LOCAL_DISTANCE = "local_distance" in "sample_pairs.wgsl" & "local_distance.wgsl",
    BRAY_CURTIS = "bray_curtis" in "sample_pairs.wgsl" & "bray_curtis.wgsl",
    BRANCH_AMOUNTS = "branch_amounts" in "sample_pairs.wgsl" & "weighted_unifrac.wgsl",
    WEIGHTED_UNIFRAC = "weighted_unifrac" in "sample_pairs.wgsl" & "weighted_unifrac.wgsl",
    WEIGHTED_SUMS = "weighted_sums" in "weighted_sums.wgsl",
    FIND_DESIGN_COMPONENTS = "find_design_components" in "gower.wgsl",
    REMOVE_DESIGN_COMPONENTS = "remove_design_components" in "gower.wgsl",
    EXPLICIT_PRODUCT = "explicit_product" in "explicit_product.wgsl",
    DENSIFY = "densify" in "densify.wgsl",
    SQUARE_TRACE = "square_trace" in "square_trace.wgsl",
    SPREAD = "spread" in "factored_product.wgsl",
    GATHER = "gather" in "factored_product.wgsl",
    SEED = "seed" in "lanczos.wgsl",
    FIND_COMPONENTS = "find_components" in "lanczos.wgsl",
    REMOVE_COMPONENTS = "remove_components" in "lanczos.wgsl",
    NORMALISE = "normalise" in "lanczos.wgsl",
}

#[cfg(test)]
mod tests {
    use std::mem::offset_of;

    use naga::{
        Module, TypeInner,
        back::{hlsl, msl},
        valid::{Capabilities, ValidationFlags, Validator},
    };

    use super::*;

    fn parse(shader: Shader) -> Module {
        naga::front::wgsl::parse_str(shader.source)
            .unwrap_or_else(|error| panic!("{}", error.emit_to_string(shader.source)))
    }

    #[test]
    fn every_shader_needs_no_optional_feature_and_translates_to_metal_and_hlsl() {
        for &shader in ALL {
            let module = parse(shader);
            let info = Validator::new(ValidationFlags::all(), Capabilities::empty())
                .validate(&module)
                .unwrap_or_else(|error| panic!("{}", error.emit_to_string(shader.source)));
            let options = msl::Options { lang_version: (2, 0), ..Default::default() };
            let (metal, translated) = msl::write_string(&module, &info, &options, &Default::default()).unwrap();
            assert!(metal.contains(shader.entry) && translated.entry_point_names.iter().all(Result::is_ok));
            let mut text = String::new();
            let translated = hlsl::Writer::new(&mut text, &Default::default(), &Default::default())
                .write(&module, &info, None)
                .unwrap();
            assert!(text.contains(shader.entry) && translated.entry_point_names.iter().all(Result::is_ok));
        }
    }

    fn layout_of(name: &str) -> (Vec<(String, usize)>, usize) {
        let module = parse(SEED);
        let (_, found) = module.types.iter().find(|(_, found)| found.name.as_deref() == Some(name)).unwrap();
        let TypeInner::Struct { members, span } = &found.inner else { panic!("{name} is no struct") };
        (members.iter().map(|member| (member.name.clone().unwrap(), member.offset as usize)).collect(), *span as usize)
    }

    macro_rules! assert_layout {
        ($name:ident: $($field:ident)*) => {
            let fields = vec![$((stringify!($field).to_string(), offset_of!($name, $field))),*];
            assert_eq!(layout_of(stringify!($name)), (fields, size_of::<$name>()));
        };
    }

    #[test]
    fn structs_have_the_same_layout_in_rust_and_wgsl() {
        assert_layout!(Job: dimension members weights member_spans row_spans rows basis components scratch dense dense_stride tridiagonal squares);
        assert_layout!(Stage: step sweep design_rank restart_noise);
    }

    #[test]
    fn workgroup_shapes_are_the_same_in_rust_and_wgsl() {
        let declares =
            |shader: Shader, name: &str, value: usize| shader.source.contains(&format!("const {name}: u32 = {value};"));
        assert!(declares(SEED, "SLOTS", SLOTS) && declares(SEED, "SLICES", SLOTS / SLICED_ROWS));
        assert!(declares(SQUARE_TRACE, "PANEL", PANEL) && declares(LOCAL_DISTANCE, "SIDE", SIDE));
    }
}
