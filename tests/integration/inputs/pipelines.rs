//! Tables, ids and metadata as pipelines write them. Each gives the results of the same numbers in a plain table.

use super::study::{FEATURES, SAMPLES, Study, age, count, is_ill};

impl Study {
    /// Gives each feature another id in the table and in the tree.
    fn rename(&mut self, in_table: impl Fn(usize) -> String, in_tree: impl Fn(usize) -> String) {
        self.table.set(&self.table.0[0][0].clone(), in_table);
        for feature in 0..FEATURES {
            self.tree = self.tree.replace(&format!("f{feature}:"), &format!("'{}':", in_tree(feature)));
        }
    }

    fn add_row(&mut self, id: &str, value: impl Fn(usize) -> usize) {
        self.table
            .0
            .push([id.to_owned()].into_iter().chain((0..SAMPLES).map(|sample| value(sample).to_string())).collect());
    }

    fn rename_samples(&mut self, name: impl Fn(usize) -> String) {
        self.table.0[0][1..].iter_mut().zip(0..).for_each(|(id, sample)| *id = name(sample));
    }

    /// Whatever the features are called.
    #[track_caller]
    fn gives_the_plain_results(&self, notes: &[&str]) {
        let sorted = |study: &Self, notes| {
            let mut p_values = study.usual().says(notes).column("p_value");
            p_values.sort();
            p_values
        };
        assert_eq!(sorted(self, notes), sorted(&Self::new(), &[]));
    }
}

#[test]
fn unmatched_reads_are_no_feature_on_either_axis() {
    for name in ["unmapped", "UNCLASSIFIED", "Unassigned;__;__", "*"] {
        let study = Study::with(|study| study.add_row(name, |sample| 900 * usize::from(is_ill(sample))));
        study.gives_the_plain_results(&[name]);
        Study { table: study.table.transposed(), ..study }.gives_the_plain_results(&[name]);
    }
}

#[test]
fn functions_are_read_without_their_strata() {
    let study = Study::with(|study| {
        study.table.0[0][0] = "# Gene Family".into();
        study.rename_samples(|sample| format!("s{sample}_Abundance-RPKs"));
        for id in ["UNGROUPED", "UNGROUPED|g__A.s__A_b", "f0|g__A.s__A_b", "f0|unclassified", "f3|g__C.s__C_d"] {
            study.add_row(id, |sample| 400 + sample);
        }
    });
    study.gives_the_plain_results(&["3 rows that split", "matched 24 samples"]);
}

#[test]
fn rows_that_are_sums_of_others_are_set_aside() {
    for (mark, [top, genus, leaf]) in
        [("|", ["k__B", "g__G", "t__SGB"]), (";", ["d__B", "g__G", "s__"]), ("|", ["B", "G", ""])]
    {
        let study = Study::with(|study| {
            // The last feature has no row at the lowest rank.
            let parent = |pair: usize| format!("{top}{mark}{genus}{pair}");
            let id = |feature| {
                if feature == 11 {
                    format!("{top}{mark}{genus}x")
                } else {
                    format!("{}{mark}{leaf}{}", parent(feature / 2), 700 + feature)
                }
            };
            study.rename(id, |feature| if feature == 11 { "Gx".into() } else { (700 + feature).to_string() });
            for pair in 0..6 {
                study.add_row(&parent(pair), |sample| {
                    (2 * pair..11.min(2 * pair + 2)).map(|feature| count(feature, sample)).sum()
                });
            }
            study.add_row(top, |sample| (0..FEATURES).map(|feature| count(feature, sample)).sum());
        });
        study.gives_the_plain_results(&["12 terminal clades, with 100%", "7 rows that are sums"]);
    }
}

#[test]
fn a_taxon_that_holds_only_its_unnamed_reads_is_a_feature() {
    let id = |feature: usize| if feature == 5 { "B;G".to_owned() } else { format!("B;G;s{feature}") };
    Study::with(|study| study.rename(id, id)).gives_the_plain_results(&[]);
}

#[test]
fn columns_that_describe_the_features_are_set_aside_wherever_they_stand() {
    for place in [1, 9, SAMPLES + 1] {
        let study = Study::with(|study| {
            for (row, cells) in study.table.0.iter_mut().enumerate() {
                cells.insert(place, if row == 0 { "product".into() } else { format!("enzyme {row}") });
            }
        });
        study.gives_the_plain_results(&["\"product\""]);
    }
}

#[test]
fn of_several_measures_one_is_read() {
    for [wanted, other] in [["_num", "_frac"], [" Read Count", " Covered Fraction"]] {
        let study = Study::with(|study| {
            study.rename_samples(|sample| format!("s{sample}{wanted}"));
            for (row, cells) in study.table.0.iter_mut().enumerate() {
                for sample in (0..SAMPLES).rev() {
                    cells.insert(sample + 2, if row == 0 { format!("s{sample}{other}") } else { "0.5".into() });
                }
            }
        });
        study.gives_the_plain_results(&[other]);
    }
}

#[test]
fn the_metadata_in_a_table_is_no_taxon() {
    let with_metadata = |mut study: Study| {
        study.table = study.table.transposed();
        study.table.set("age", age);
        study.table.set("group", |sample| if is_ill(sample) { "ill" } else { "control" });
        study
    };
    with_metadata(Study::new()).gives_the_plain_results(&["\"age\"", "\"group\""]);
    let lineage = |feature: usize| format!("d__B;g__G{feature}");
    let mut barplot = with_metadata(Study::with(|study| study.rename(lineage, lineage)));
    barplot.table.set("z_score", |sample| if sample == 3 { String::new() } else { format!("-{sample}") });
    barplot.gives_the_plain_results(&["\"z_score\""]);
}

#[test]
fn a_long_table_lacks_its_zeros() {
    let study = Study::with(|study| {
        let cells = (0..FEATURES).flat_map(|feature| (0..SAMPLES).map(move |sample| (feature, sample)));
        let row =
            |(feature, sample)| vec![format!("s{sample}"), count(feature, sample).to_string(), format!("f{feature}")];
        study.table.0 = vec![["sample_id", "reads", "taxon"].map(String::from).to_vec()];
        study.table.0.extend(cells.map(row).filter(|row| row[1] != "0"));
    });
    study.usual().says(&["long table"]).matches(&Study::new().usual());
}

#[test]
fn sample_ids_match_one_to_one_or_not_at_all() {
    Study::with(|study| study.rename_samples(|sample| format!("/data/run-2/s{sample}.sorted.bam")))
        .gives_the_plain_results(&["matched 24"]);
    let by_r = Study::with(|study| {
        study.metadata.set("sample_id", |sample| if sample < 5 { format!("{sample}-a") } else { format!("s{sample}") });
        study.rename_samples(|sample| if sample < 5 { format!("X{sample}.a") } else { format!("s{sample}") });
    });
    by_r.gives_the_plain_results(&["matched 5 samples", "\"X0.a\" with \"0-a\""]);
    Study::with(|study| study.rename_samples(|sample| format!("s{}_R{}", sample / 2, sample % 2)))
        .usual()
        .refuses(&["no sample id"]);
}

#[test]
fn tips_match_without_what_programs_add() {
    let spellings = [
        ["Zotu#", "Zotu#;size=12;"],
        ["GCA_0000000#.1", "GB_GCA_0000000#.1"],
        ["db/GCF_0000000#.2_genomic.fna.gz", "RS_GCF_0000000#.1"],
        ["bin.#", "bin #"],
        ["k__B|s__A_sp#|t__SGB#_group", "#"],
        ["k__B|g__A|s__A_sp#", "GCA_9999999#|k__B|g__A|s__A_sp#"],
    ];
    for [in_table, in_tree] in spellings {
        let spelt = |form: &'static str| move |feature: usize| form.replace('#', &(10 + feature).to_string());
        let study = Study::with(|study| study.rename(spelt(in_table), spelt(in_tree)));
        study.gives_the_plain_results(&["matched 12 features"]);
        let files = study.files();
        files.run("group", &["--figures", "."]).says(&[]);
        assert!(files.read("empress.tsv").contains(&format!("\n{}\t", spelt(in_tree)(0))), "{in_tree}");
    }
}

#[test]
fn nexus_tips_may_be_numbers_of_the_taxa_block() {
    let study = Study::with(|study| {
        let labels: String = (0..FEATURES).rev().map(|feature| format!(" f{feature}")).collect();
        (0..FEATURES).for_each(|feature| {
            study.tree = study.tree.replace(&format!("f{feature}:"), &format!("{}:", 12 - feature))
        });
        study.tree = format!("#NEXUS\nBEGIN TAXA; TAXLABELS{labels}; END;\nBEGIN TREES; TREE t = {} END;", study.tree);
    });
    study.gives_the_plain_results(&[]);
}

#[test]
fn the_account_gives_the_share_of_the_reads_that_the_tree_lacks() {
    let reads = |features: std::ops::Range<usize>| {
        features.flat_map(|feature| (0..SAMPLES).map(move |sample| count(feature, sample))).sum::<usize>() as f64
    };
    let study = Study::with(|study| study.tree = study.tree.replace("f0:", "other:"));
    study.run("age", &[]).says(&[&format!("{:.1}% of the reads", 100.0 * reads(0..1) / reads(0..FEATURES))]);
}

#[test]
fn lineages_come_from_gtdb_tk_sintax_and_ranks_in_any_order() {
    for text in [
        "user_genome\tclassification\tred\nf0\td__B; g__G\t0.9\n",
        "f0;size=9;\td:B(1.00),g:G(0.91),s:S(0.40)\t+\nf1\td:B(1.00)\t-\n",
        "f0\td:B(1.00),g:G(0.61),s:S(0.40)\t+\td:B,g:G\nf1\td:B(1.00)\t-\td:B\n",
        "Genus,ASV,Domain\ng__G,f0,d__B\n",
    ] {
        let run = Study::new().files().write("taxonomy", text).run("group", &["--taxonomy", "taxonomy"]);
        assert_eq!(run.column("taxonomy")[0], "d__B; g__G", "{text}");
    }
}

#[test]
fn qiime_metadata_follows_its_own_rules() {
    let study = Study::with(|study| {
        study.metadata.set("site", |sample| ["NA", "EU", "unknown"][sample % 3]);
        study.metadata.set("note", |_| "x");
        study.metadata.0[0][0] = "sample-id".into();
        study.metadata.0[4].pop();
        study.metadata.0.insert(1, ["#q2:missing", "", "", "no-missing"].map(String::from).to_vec());
        study.metadata.0.insert(0, ["# id", "arm", "years", "place", "remark"].map(String::from).to_vec());
    });
    study.usual().matches(&Study::new().usual());
}

#[test]
fn errors_and_unknowns_are_missing_and_a_far_code_is_refused() {
    let study =
        Study::with(|study| (study.metadata.0[1][3], study.metadata.0[2][1]) = ("#DIV/0!".into(), "Unknown".into()));
    study.usual().matches(&Study::with(|study| drop(study.metadata.0.drain(1..3))).usual());
    for code in ["-99", "9999"] {
        Study::with(|study| (1..3).for_each(|row| study.metadata.0[row][2] = code.into()))
            .usual()
            .refuses(&[code, "missing"]);
    }
}

#[test]
fn dates_are_days_and_units_are_refused() {
    let aged =
        |cell: fn(usize) -> String| Study::with(|study| study.metadata.set("age", |sample| cell(sample * 17 % 41)));
    let iso =
        |day: usize| if day < 28 { format!("2023-02-{:02}", day + 1) } else { format!("2023-03-{:02}", day - 27) };
    aged(iso).gives_the_plain_results(&["age in days"]);
    aged(iso).run("group", &["--where", "age>2023-02-01"]).says(&["kept 23 of"]);
    aged(|day| format!("{}/{}/2023", day % 12 + 1, day / 12 + 1)).usual().refuses(&["2021-03-29"]);
    aged(|day| format!("{day}.5kg")).usual().refuses(&["units"]);
}

#[test]
fn logarithms_and_presence_are_not_abundances() {
    let changed = |change: fn(f64) -> f64| {
        Study::with(|study| {
            (0..SAMPLES).for_each(|sample| {
                study.table.set(&format!("s{sample}"), |feature| change(count(feature, sample) as f64))
            })
        })
    };
    changed(f64::ln_1p).usual().refuses(&["logarithms", "--values"]);
    changed(f64::ln_1p).run("group", &["--values", "counts"]).says(&["read as counts"]);
    changed(|count| count.min(1.0)).usual().refuses(&["presence"]);
}
