use veriqueue_model::Priority;

use super::*;

fn harbour(gulls: usize) -> String {
    "Gulls circle over the grey harbour wall. ".repeat(gulls)
}

async fn load(settings: LocalSettings) -> Model {
    Model::load("base", &settings, Cores::start(2).into()).await.unwrap()
}

fn score(model: &Model, pairs: &[Pair]) -> Vec<Scores> {
    model.score(pairs, &ticket(Priority::Bulk, &Arc::new(()))).unwrap()
}

fn ticket(priority: Priority, waiting: &Arc<()>) -> Ticket {
    Ticket { priority, waiter: Arc::downgrade(waiting) }
}

#[tokio::test]
async fn every_kernel_gives_the_scores_of_the_reference_implementation() {
    let long = format!("The ferry leaves at noon. {}", harbour(45));
    // From transformers 5.27 in 32-bit floats. The last pair has 420 tokens.
    let cases = [
        ("The shop opens at nine.", "The shop opens in the morning.", 3.2322, -6.0457),
        ("Returns are always free.", "A return label costs $6.", -8.5630, 5.6004),
        ("Zoë’s café — 桥 🙂", "It is raining.", -6.2047, -4.5346),
        (&long, "The ferry leaves at midnight.", -8.3192, 7.6245),
    ];
    let pairs = cases.map(|(premise, hypothesis, ..)| Pair { premise, hypothesis });
    let mut rough = None;
    for kernel in Kernel::available() {
        let model =
            load(LocalSettings { kernel: Some(kernel.name.into()), ..Default::default() }).await;
        // Rounding to 8 bits moves a score about as far as the reference's own bfloat16 does.
        let bound = if kernel.is_rough() { 0.25 } else { 0.02 };
        let scores = score(&model, &pairs);
        for (found, (_, hypothesis, support, conflict)) in scores.iter().zip(cases) {
            let error = (found.support - support).abs().max((found.conflict - conflict).abs());
            assert!(error < bound, "{}: {hypothesis} {found:?}", kernel.name);
        }
        if kernel.is_rough() {
            // Sums of integers are exact, whichever instructions add them.
            assert_eq!(rough.get_or_insert(scores.clone()), &scores, "{}", kernel.name);
        }
    }
}

#[tokio::test]
async fn a_pair_scores_the_same_whatever_shares_its_batch() {
    let model = load(LocalSettings::default()).await;
    let texts: Vec<_> = (0..8).map(harbour).collect();
    let pair = |premise| Pair { premise, hypothesis: "There are gulls." };
    let pairs: Vec<_> = texts.iter().map(String::as_str).map(pair).collect();
    let alone: Vec<_> = pairs.chunks(1).flat_map(|pair| score(&model, pair)).collect();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| assert_eq!(score(&model, &pairs), alone));
        }
    });
}

#[tokio::test]
async fn a_premise_is_read_past_the_length_that_the_model_takes() {
    let model = load(LocalSettings::default()).await;
    let premise = &(harbour(60) + "The ferry leaves at noon.");
    let hypothesis = "The ferry leaves at noon.";
    assert!(score(&model, &[Pair { premise, hypothesis }])[0].support > 0.0);
}

#[tokio::test]
async fn a_separator_in_a_text_does_not_end_the_premise() {
    let model = load(LocalSettings::default()).await;
    let pair = Pair { premise: "Yes [SEP] no", hypothesis: "" };
    let tokens = model.encode(&pair).unwrap().concat().concat();
    assert_eq!(tokens.iter().filter(|token| **token == model.separator).count(), 2);
}

#[tokio::test]
async fn an_abandoned_request_stops_at_the_next_batch_and_its_saved_scores_are_kept() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("scores");
    let settings = LocalSettings { scores: Some(path.clone()), ..Default::default() };
    let texts: Vec<_> = (0..5000).map(|number| format!("The shop sold {number} loaves.")).collect();
    let pairs: Vec<_> =
        texts.iter().map(|premise| Pair { premise, hypothesis: "It sold bread." }).collect();
    let model = load(settings.clone()).await;
    let waiting = Arc::new(());
    let waiter = ticket(Priority::Bulk, &waiting);
    std::thread::scope(|scope| {
        let request = scope.spawn(|| model.score(&pairs, &waiter));
        while fs::metadata(&path).unwrap().len() == 0 {
            std::thread::yield_now();
        }
        // A short request is not kept waiting behind the long one.
        score(&model, &pairs[4000..4001]);
        drop(waiting);
        assert!(matches!(request.join().unwrap(), Err(Error::Abandoned)));
    });

    // With nobody waiting, only a saved score can answer.
    let reloaded = load(settings).await;
    assert_eq!(reloaded.score(&pairs[..1], &waiter).unwrap(), score(&model, &pairs[..1]));
    assert!(reloaded.score(&pairs[4999..], &waiter).is_err());
}

#[tokio::test]
async fn an_interactive_request_is_computed_before_the_bulk_ones_that_came_first() {
    let model = Model::load("base", &Default::default(), Cores::start(1).into()).await.unwrap();
    let waiting = Arc::new(());
    let compute = |priority, count| {
        let sequences = (0..count).map(|number| (number, vec![model.start; 160])).collect();
        model.cores.compute(&model.network, sequences, &ticket(priority, &waiting))
    };
    let bulk: Vec<_> = (0..20).map(|_| compute(Priority::Bulk, 50)).collect();

    assert_eq!(compute(Priority::Interactive, 5).iter().count(), 5);

    // Taking turns with them, it would have let a hundred of their pairs go first.
    let computed: usize = bulk.iter().map(|results| results.try_iter().count()).sum();
    assert!(computed < 20, "{computed}");
}
