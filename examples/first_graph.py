"""Find a feedback loop in a simulated cohort: prints the probable edges and saves graph.png."""

import pymc_dcg as dcg

TRUTH = {
    ("pain", "sleep", 0): -0.5,
    ("sleep", "pain", 0): -0.4,
    ("sleep", "mood", 0): 0.6,
    ("pain", "pain", 1): 0.4,
    ("mood", "mood", 1): 0.3,
    ("dose", "pain", 0): -0.7,
}


def main():
    visits = dcg.simulate.panel(TRUTH, covariates=["dose"], subjects=150, visits=6, random_seed=1).table
    model = dcg.LongitudinalModel(
        visits, ["pain", "sleep", "mood"], covariates=["dose"], subject="id", time="visit"
    )
    print(model)
    idata = model.fit(random_seed=1)
    print(dcg.edge_summary(idata).query("probability > 0.1").round(2).to_string(index=False))
    print(dcg.check_identifiability(idata))
    dcg.plot_graph(idata).figure.savefig("graph.png", dpi=130, bbox_inches="tight")
    print("Saved graph.png")


if __name__ == "__main__":  # chains run in processes, which macOS and Windows start by importing this file
    main()
