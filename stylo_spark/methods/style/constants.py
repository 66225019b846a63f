"""Every constant that stands between a score and an answer. docs/methods.md explains their parts."""

# Scores
NEAREST_SHARE = 0.2  # of the cohort, in a side's hubness: as in adaptive score normalisation for speakers

# The calibration before any trial, in deviations of strangers' cosines. Books and blogs both come near these.
PRIOR_SEPARATION = 2.0  # of true authors from strangers, with so many words on each side:
USUAL_WORDS = 2000
PRIOR_GROWTH = 0.2  # the power of either side's length by which that separation grows
AMPLE_WORDS = 20_000  # Beyond about so many, it hardly grows.
GROWTH_DOUBT = 0.3  # the prior's deviation for such powers. For all other weights it is 1.
UNTRIED_TRUST, TRUSTED_WORKS = 0.45, 4  # The share of a log ratio that stands. So many works halve the rest.
HUBNESS = -1.5  # its weight where no label can show it. Books give about this.
LENT_DOUBT = 0.5  # as a share of those, where the prior is what a reference has learnt
TRIALS_A_WORK = 2  # how many independent trials the stretches of one work are worth, against that prior
NAMING_ODDS = 4  # The fit is best where it matters: near these odds for one of all the writers,
TRUE_SHARE = 0.005  # but true pairs keep at least this share of the trials' weight.
SUBJECT_RIVALS = 4  # of the strangers, those nearest to a text's subject are taken to share it
SUBJECT_LIKENESS = 0.4  # Where no trial can show it: the deviations of score that one of overlap explains.

# Limits
FEWEST_WORKS = 4  # by authors who have two or more. With fewer, no probability would mean anything.
FEWEST_WRITERS = 5  # of a reference, which must show by itself how near strangers come
ENOUGH_WRITERS = 40  # A corpus of so many borrows nothing from a reference, and a smaller one in proportion.
USUAL_PAIRS = 0.75  # A reference suits a corpus if it judges this share of its pairs soundly.
USUAL_DRIFT = 0.96  # Along the damped axes, this share of strangers are near enough to be of the population.
OTHERS_DRIFT = 0.04  # The same about a few others, as a plain product. Nine fair cases in ten have less.
MODERN = 0.08  # of the way from the English of 1900 to today's. One pair of old books in thirty is past it.
GENRE_WORDS = 100  # Genres differ most in the commonest words.
# Nine books in ten have another by their author within the first gap, and hardly any lacks one within the
# second. Verse and prose lie beyond the third.
SAME_GENRE, OTHER_GENRE, COMPARABLE_GENRE = 0.01, 0.03, 0.04
# On so many main axes of those words, even a short text has little noise. 39 in 40 of a writer's texts lie
# within this chi-square of their mean.
GENRE_AXES, ORDINARY = 2, 7.4
FAR_APART = 4  # Nor is a text of another genre within this many times the usual square between two writers.
DISPERSION = 2  # Passages vary about this many times as much as words drawn at random would.
OUT_OF_GENRE = 0.1  # the lowest ratio for a writer who is not known for the genre: a judgement, not a fit
LOWEST_DEVIATIONS = 3  # Hardly any stranger scores so far under their median, so true scores start there.
NEIGHBOURS = 20  # An author's nearest so many show how near strangers come to them.

# Priors and wording. The verdicts' prior is the setting `verdicts.strangers`.
SAME_SUBJECT = 0.5  # the chance that a stranger who is mistaken for someone writes on their subject
INCONCLUSIVE = 2  # A ratio within this factor of 1 supports neither view.
UNFIT = 0.01  # A label is suspect if so few true texts fit as badly, and the ratio is against it.
SECOND_NAME = 0.1  # the odds that an author is in the corpus under another name too
LEAD = 0.1  # Two authors with this chance of being one person are worth a look.
CLOSE = 1 / 3  # A runner-up with this share of the best author's chance makes it too close to call.
KINSHIP = 3  # For groups: a mean ratio that two writers of one kind may reach, however many texts they have.
CLOSENESS = 0.25  # So is this share of the log ratio between their texts and each one's nearest.
PAIRS_POWER = 0.75  # The pairs between two groups have texts in common, so their worth grows by this power.
FELLOWS = 20  # The odds that two of n texts have one writer are this to n.
NO_FURTHER_HAND = 0.2  # For `hands`, the odds on one writer are even. These are the odds once there are two.
ALIKE_HANDS = 0.05  # Collaborators may write alike, and one writer in two manners, so no count is surer.
HIDDEN_HAND_ODDS = 0.01  # For `coauthors`: the odds that the chain has missed one of the candidates.
OUTSIDER_ODDS = 0.15  # that a text has a run by none of the candidates,
OUTSIDER_LIKENESS = 0.15  # which has this share of a candidate's likeness: the chain gives it to the nearest.
WIDEST_LEAN = 25  # a natural log ratio that no trial shows. Beyond it, a text's leans are scaled down.
NEARLY_ALL = 0.7  # From this share of a text, the chain may have given it all to the wrong author.
SECOND_OPINION = 0.6  # Where the two opinions name different authors, neither is much the better.

# `hands` with no comparable reference has no ratio. It takes the squared gap between the parts, at which
# splices of two French novelists pass those of one.
GAP, GAP_SPREAD = 0.1, 0.02
CHOSEN_GAP = 2  # over the number of windows: what the search for a division finds in noise alone
UNVOUCHED_CHANCES = 0.15, 0.7  # A new subject can open as wide a gap, so the chance stays between these.
