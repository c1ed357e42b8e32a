// Lists the views of one profile, from the top of the page to the bottom.

import { blocksCard, blocksOf } from "./blocks.js";
import { beside, card, warningList } from "./dom.js";
import { devicesCard, metricsCard, modelsCard, ranksCard, slowestCard } from "./extras.js";
import { codeCard, outsideCard } from "./flame.js";
import { isMixed, layerFacts, layersCard, layersOf } from "./layers.js";
import { memoryCard } from "./memory.js";
import { commonPrefix } from "./names.js";
import { rooflineCard } from "./roofline.js";
import { runCards } from "./runs.js";
import { followingBlock, useLayers } from "./selection.js";
import { sharesCard } from "./shares.js";
import { findingsCard, tiles } from "./summary.js";
import { timelineCard } from "./timeline.js";
import { sizeCards, workloadsCard } from "./workloads.js";

/** @type {(profile: Profile, recorded?: Recorded) => Child[]} */
export const profileViews = (profile, { runs = [], timeline, switchTo } = {}) => {
  const levels = layersOf(profile);
  const [main = []] = levels.values();
  const all = [...levels.values()].flat();
  const byId = new Map(all.map((layer) => [layer.id, layer]));
  const tree = blocksOf(profile);
  const prefix = commonPrefix(main);
  useLayers((id) => {
    const layer = byId.get(id);
    return layer && { title: layer.title, facts: layerFacts(profile, layer) };
  }, tree);
  const onDevices = levels.has("operator") ? levels.get("kernel")?.filter((layer) => layer.device_ns) : undefined;
  const blocks = blocksCard(profile, tree, main);
  return [
    tiles(profile),
    warningList(profile.warnings),
    profile.has_structure && blocks,
    workloadsCard(profile, switchTo),
    findingsCard(profile, all),
    all.length === 0 && card("time", "No operators were recorded", ""),
    followingBlock(() => sharesCard(profile, levels, main, prefix, "time", "Where the time goes")),
    sharesCard(profile, levels, onDevices, "", "kernels", "On the devices"),
    !profile.has_structure && blocks,
    !isMixed(profile) && modelsCard(profile),
    devicesCard(profile),
    ranksCard(profile),
    layersCard(profile, levels, prefix),
    codeCard(profile, main),
    outsideCard(profile),
    memoryCard(profile, main),
    followingBlock(() => rooflineCard(profile, main, prefix)),
    beside(...runCards(runs, profile.latency, profile.machine?.conditions), ...sizeCards(profile)),
    slowestCard(profile),
    timeline && timelineCard(timeline, byId, prefix),
    metricsCard(profile),
  ];
};
