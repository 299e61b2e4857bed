//! The source's modules import one way.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs,
    path::Path,
};

use syn::{Item, UseTree, visit::Visit};

/// From the bottom up, as in CONTRIBUTING.md.
const LAYERS: [&str; 18] = [
    "error",
    "monitor",
    "numeric",
    "data",
    "io",
    "cohort",
    "study",
    "model",
    "neighbours",
    "engine",
    "evidence",
    "inference",
    "run",
    "report",
    "simulate",
    "calibrate",
    "cli",
    "python",
];

type Names = Vec<String>;

/// What one file says outside its tests.
#[derive(Default)]
struct Module {
    /// Every path that starts with `crate` or `super`, from the crate's root.
    paths: Vec<Names>,
    /// For each name that it takes from one of its own modules, that module.
    origins: BTreeMap<String, String>,
    place: Names,
}

fn is_test(attributes: &[syn::Attribute]) -> bool {
    attributes.iter().any(|attribute| attribute.meta.require_list().is_ok_and(|list| list.tokens.to_string() == "test"))
}

fn flatten(tree: &UseTree, mut path: Names, paths: &mut Vec<Names>) {
    match tree {
        UseTree::Path(step) => flatten(&step.tree, [path, vec![step.ident.to_string()]].concat(), paths),
        UseTree::Group(group) => group.items.iter().for_each(|item| flatten(item, path.clone(), paths)),
        UseTree::Name(syn::UseName { ident }) | UseTree::Rename(syn::UseRename { ident, .. }) => {
            path.push(ident.to_string());
            paths.push(path);
        }
        UseTree::Glob(_) => paths.push(path),
    }
}

impl Module {
    fn add(&mut self, path: &[String]) {
        let supers = path.iter().take_while(|name| *name == "super").count();
        if path[0] == "crate" {
            self.paths.push(path[1..].to_vec());
        } else if supers > 0 {
            self.paths.push([&self.place[..self.place.len() - supers], &path[supers..]].concat());
        }
    }
}

impl Visit<'_> for Module {
    fn visit_item_use(&mut self, item: &syn::ItemUse) {
        let mut paths = Vec::new();
        flatten(&item.tree, Vec::new(), &mut paths);
        for path in paths {
            self.origins.insert(path[path.len() - 1].clone(), path[0].clone());
            self.add(&path);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.add(&path.segments.iter().map(|segment| segment.ident.to_string()).collect::<Names>());
        syn::visit::visit_path(self, path);
    }

    fn visit_visibility(&mut self, _: &syn::Visibility) {}

    fn visit_item_mod(&mut self, _: &syn::ItemMod) {}

    fn visit_field(&mut self, field: &syn::Field) {
        if !is_test(&field.attrs) {
            syn::visit::visit_field(self, field);
        }
    }
}

/// The module at `place`, and all within it.
fn read(place: Names, modules: &mut BTreeMap<Names, Module>) {
    let stem = Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(place.join("/"));
    let file =
        [stem.join("lib.rs"), stem.join("mod.rs"), stem.with_extension("rs")].into_iter().find(|file| file.exists());
    let syntax = syn::parse_file(&fs::read_to_string(file.unwrap()).unwrap()).unwrap();
    for item in &syntax.items {
        if let Item::Mod(inner) = item
            && inner.content.is_none()
            && !is_test(&inner.attrs)
        {
            read([place.clone(), vec![inner.ident.to_string()]].concat(), modules);
        }
    }
    let mut module = Module { place: place.clone(), ..Module::default() };
    module.visit_file(&syntax);
    modules.insert(place, module);
}

fn modules() -> BTreeMap<Names, Module> {
    let mut modules = BTreeMap::new();
    read(Vec::new(), &mut modules);
    modules
}

#[test]
fn each_layer_imports_only_from_those_below_it_and_by_their_paths() {
    let modules = modules();
    assert_eq!(modules.keys().filter(|place| place.len() == 1).count(), LAYERS.len());
    let height = |name: &String| LAYERS.iter().position(|layer| layer == name);
    for (place, module) in modules.iter().filter(|(place, _)| !place.is_empty()) {
        for path in &module.paths {
            let is_below = height(&path[0]).is_some_and(|other| Some(other) <= height(&place[0]));
            assert!(is_below, "{} imports crate::{}", place.join("::"), path.join("::"));
        }
    }
}

#[test]
fn no_modules_of_one_folder_import_each_other_in_a_circle() {
    let (modules, mut imports) = (modules(), BTreeSet::new());
    for (place, module) in &modules {
        for path in &module.paths {
            let depth = place.iter().zip(path).take_while(|(own, other)| own == other).count();
            let (folder, Some(from), Some(name)) = (&place[..depth], place.get(depth), path.get(depth)) else {
                continue;
            };
            let to = modules[folder].origins.get(name).unwrap_or(name);
            if to != from {
                imports.insert((folder.join("::"), from, to));
            }
        }
    }
    assert!(imports.contains(&("run".to_owned(), &"post".to_owned(), &"plan".to_owned())));
    // An import that no other leads to, or that leads to no other, is in no circle.
    loop {
        let all = imports.clone();
        imports.retain(|(folder, from, to)| {
            let others = || all.iter().filter(|other| other.0 == *folder);
            others().any(|other| other.1 == *to) && others().any(|other| other.2 == *from)
        });
        if imports.len() == all.len() {
            break;
        }
    }
    assert!(imports.is_empty(), "{imports:#?}");
}
