// What the tasks and measures of the table `metrics` mean. An entry for "task metric" comes before one for the task.

const MEANINGS = new Map(Object.entries({
  attribution: "How often the nearest author was the right one",
  search: "Of a text's five nearest texts, the share by its own author, out of the most that could be",
  "one-class hits": "How often a text was nearer to its own author than to all the others together",
  "one-class rejections": "How often that test rightly turned down someone else",
  "votes accuracy": "How often the five nearest texts voted for the right author",
  "votes high_right": "Three or more of the five nearest texts agreed, rightly",
  "votes high_wrong": "Three or more of the five nearest texts agreed, wrongly",
  "votes low_right": "Two of the five nearest texts agreed, rightly",
  "votes low_wrong": "Two of the five nearest texts agreed, wrongly",
  "votes unknown": "The five nearest texts did not agree",
  "labels unfit": "The text fits its label worse than 99% of true texts do",
  "verdicts named_rightly": "Of all the texts, those for which the right author was named",
  "verdicts named_wrongly": "Of all the texts, even the declined, those for which a wrong author was named",
  "verdicts declined": "Of all the texts, those for which no one was named",
  "verdicts strangers_declined": "No one was named, when the true author had been taken out of the corpus",
  "verdicts right_when_sure": "Of verdicts with a chance of 90% or more, the share that were right",
  "verdicts sure_when_right": "Of right verdicts, the share with a chance of 90% or more",
  calibration: "How often the best author was right, when the stated chance was in this range",
  "verification auc": "How often a true author's likelihood ratio was above a false one's",
  "verification eer": "The rate of error at which false acceptances and false rejections are equal",
  "verification cllr": "The cost of the likelihood ratios: 0 is perfect, and 1 is useless",
  usage: "This marker's mean share of its family",
  "paragraphs precision": "Of the paragraphs given to an author, the share that were theirs",
  "paragraphs recall": "Of an author's paragraphs, the share that were found",
  "paragraphs f": "Precision and recall combined",
}));

function meaningOf([task, , metric]) {
  const [, kind, words] = task.replace(/^paragraphs-.*/, "paragraphs").match(/^(.*?)(?:-(\d+))?$/);
  const meaning = MEANINGS.get(`${kind} ${metric}`) ?? MEANINGS.get(kind);
  return meaning && words ? `${meaning} (excerpts of ${number(Number(words))} words)` : meaning;
}
