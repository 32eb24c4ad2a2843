"""The page's words, in English and Chinese. Layers, rules and settings keep the names that users type."""

WORDS = {
    "title": ("Data report", "数据报告"),
    "version": ("version {}", "版本 {}"),
    "held": ("held back", "暂缓发布"),
    "about": ("Recipe {} · crawl drops: {}", "配方 {} · 抓取批次：{}"),
    "held_note": (
        "An alarm has held back publication, and latest has not moved. Run again with other settings, or publish it "
        "as it is:",
        "告警暂缓了本次发布，latest 保持不变。请修改设置后重新运行，或者按现状发布：",
    ),
    "read": ("Documents read", "读入文档"),
    "kept_documents": ("Documents kept", "保留文档"),
    "kept_tokens": ("Tokens kept", "保留词元"),
    "kept_bytes": ("Bytes kept", "保留字节"),
    "alarms": ("Alarms", "告警"),
    "no_alarms": ("No alarm was raised.", "没有触发告警。"),
    "alarms_off": ("Alarms are off.", "告警已关闭。"),
    "more_alarms": ("{:,} more are in mindsieve stats --json.", "另有 {:,} 条告警，见 mindsieve stats --json。"),
    "holds": ("holds publication", "暂缓发布"),
    "funnel": ("Funnel", "漏斗"),
    "documents": ("Documents", "文档"),
    "tokens": ("Tokens", "词元"),
    "bytes": ("Bytes", "字节"),
    "layer": ("Layer", "层"),
    "in": ("In", "输入"),
    "dropped": ("Dropped", "丢弃"),
    "out": ("Out", "输出"),
    "kept": ("Kept", "保留"),
    "removed": ("Removed", "去除"),
    "left": ("Left", "剩余"),
    "seconds": ("Seconds", "耗时（秒）"),
    "tokens_note": (
        "Only the kept text is tokenised. Figures marked ≈ are estimates: bytes, times the tokens per byte of the kept "
        "text in that language. They include text cut from kept documents, and not the markup of pages.",
        "只有保留的文本经过分词。带 ≈ 的数字是估算值：字节数乘以同语言保留文本每字节的词元数。"
        "估算包括从保留文档中删去的文字，不包括网页标记。",
    ),
    "bytes_note": (
        "Nothing was tokenised, so sizes are bytes of text, without the markup of pages.",
        "没有文本经过分词，因此大小以文本字节计，不包括网页标记。",
    ),
    "seconds_note": (
        "Seconds are summed over the tasks of the run that made this result; work that it reused takes none.",
        "耗时是得出本结果的那次运行中各任务的总和，复用的结果不计时。",
    ),
    "groups": ("Sources, domains and languages", "来源、领域与语言"),
    "source": ("Source", "来源"),
    "domain": ("Domain", "领域"),
    "lang": ("Language", "语言"),
    "fate": ("Documents by layer", "各层去向"),
    "main_reason": ("Main reason", "主要原因"),
    "others": ("all others", "其余全部"),
    "unlabelled": ("no label", "未标注"),
    "rules": ("Rules", "规则"),
    "rule": ("Rule", "规则"),
    "hits": ("Hits", "命中"),
    "sole": ("Sole hits", "单独命中"),
    "rules_note": (
        "A document is dropped by the first rule that hits it. Sole hits are those that no other rule of that layer "
        "made: without the rule, they would go on to the next layer.",
        "文档由最先命中的规则丢弃。单独命中指同一层的其他规则都未命中的文档：去掉该规则后，它们会进入下一层。",
    ),
    "unrecorded": (
        "A dash stands where an earlier release decided, and recorded no hits or values.",
        "短横线表示该结果由较早的程序版本得出，当时没有记录命中数和取值。",
    ),
    "no_hits": ("No hits:", "没有命中："),
    "measures": ("Measures", "指标分布"),
    "measures_note": (
        "Documents that reached the layer, on a logarithmic scale. Values above 1 are on one too. A document beyond "
        "a threshold passes if the rule does not judge it, as with code or very short text.",
        "到达该层的文档数，纵轴为对数刻度，大于 1 的取值也用对数刻度。规则不适用的文档（如代码或很短的文本）"
        "即使越过阈值也会通过。",
    ),
    "passed": ("Passed", "通过"),
    "threshold": ("Threshold", "阈值"),
    "health": ("Health", "健康度"),
    "before": ("Before", "处理前"),
    "after": ("After", "处理后"),
    "duplicates": ("Residual duplicates", "残留重复"),
    "entropy": ("Unigram entropy, in bits", "一元熵（比特）"),
    "distinct_trigrams": ("Distinct 3-grams", "不重复三元组占比"),
    "coverage": ("Coverage of the raw text's 2-grams", "对原始文本二元组的覆盖率"),
    "tags": ("Documents with leftover tags", "含残留标签的文档"),
    "site_names": ("Recurring site names", "反复出现的站点名"),
    "lengths": ("Length in bytes", "文档长度（字节）"),
    "none": ("None.", "无。"),
    "health_note": (
        "Duplicates are estimated over all documents from their sentences, independently of dedup. Entropy, n-grams, "
        "tags and names come from up to 1,500 bytes of each of {:,} random documents before cleaning, and {:,} "
        "kept ones. A dash means too little text.",
        "重复率按句子在全部文档上估算，与去重层无关。熵、n 元组、标签和站点名来自随机抽取的 {:,} 篇清洗前文档和 {:,} 篇"
        "保留文档，每篇至多 1,500 字节。短横线表示文本太少。",
    ),
    "samples": ("Samples", "样本"),
    "samples_note": (
        "Random excerpts, with personal data masked as the recipe says.",
        "随机节选，个人信息已按配方脱敏。",
    ),
    "kept_text": ("Kept text", "保留的文本"),
    "rewritten": ("Before and after {}", "{} 处理前后"),
    "drops": ("Drops, by reason", "按原因列出的丢弃文档"),
    "withheld": ("Drops by {} stay out of the report. To see them:", "报告不含 {} 丢弃的文档。查看方法："),
    "unread_pages": (
        "PDF pages that are pictures and gave no text: {}. Files with such pages beside their text: {}.",
        "有 {} 页 PDF 是图片，未提取到文字，涉及 {} 个其余页面含有文字的文件。",
    ),
    "pairs": ("Duplicate pairs", "重复文档对"),
    "copy_of": ("Copy of", "重复自"),
    "value": ("value", "取值"),
    "limit": ("limit", "阈值"),
    "no_text": ("(no text)", "（无文本）"),
    "lines": ("Lines that templates removed", "templates 去除的模板行"),
    "site": ("Site", "站点"),
    "line": ("Line", "行"),
    "pages": ("Pages", "页数"),
}
