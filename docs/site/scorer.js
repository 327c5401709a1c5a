// Ranks the search's results. A reader who types a word wants its guide or its definition before a field of that name.
var Scorer = {
  objNameMatch: 11,
  objPartialMatch: 6,
  objPrio: {},
  objPrioDefault: 0,
  title: 15,
  partialTitle: 7,
  term: 5,
  partialTerm: 2,
  score([page, title, , , score, , kind]) {
    const isPublicName = kind === "object" && /^unwash\.\w+$/.test(title);
    return page.startsWith("generated/") && !isPublicName ? score - 20 : score;
  },
};
