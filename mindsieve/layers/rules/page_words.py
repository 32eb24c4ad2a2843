"""What sites print around their content. Commas part the entries; Chinese is written in Simplified characters."""

BOILERPLATE = """
注册会员, 免费注册, 点击查看, 点击进入, 点击下载, 点击这里, 点击数, 点击次数, 浏览次数, 阅读次数, 查看次数, 查看更多,
查看详情, 查看全文, 查看全部, 阅读全文, 更多信息, 详情, 详细信息, 上一篇, 下一篇, 上一页, 下一页, 返回顶部, 当前位置,
您的位置, 加入收藏, 收藏本站, 设为首页, 分享到, 发表于, 发表评论, 发布时间, 发布日期, 更新时间, 更新日期, 小时前,
分钟前, 条评论, 条点评, 人查看, 相关文章, 相关阅读, 相关推荐, 相关产品, 相关信息, 相关结果, 推荐阅读, 热门文章,
最新文章, 热门推荐, 猜你喜欢, 友情链接, 版权所有, 网站地图, 免责声明, 关于我们, 联系我们, 联系方式, 联系电话, 联系人,
在线咨询, 在线客服, 咨询电话, 服务热线, 立即购买, 立即下载, 立即预订, 加入购物车, 免费下载, 软件大小, 软件授权,
授权方式, 主营产品, 经营模式, 所在地区, 企业类型, 厂家直销, 电询, 面议, 询价, 起价, 为您找到, 搜索结果, 在线观看,
在线阅读, 在线播放, 最新章节, 全文阅读, 迅雷下载, 高清下载, 剧情介绍, 视频简介, 暂无, 本站, 哪家好, 在地图上查看,
read more, read full, continue reading, learn more, more info, see more, see all, view all, view more, view details,
show more, click here, back to top, log in, login, sign in, sign up, subscribe, newsletter, my account, add to cart,
add to basket, add to wishlist, add to compare, buy now, shop now, quick view, in stock, out of stock, free shipping,
regular price, sale price, list price, our price, sort by, results found, search results, per page, next page,
posted by, posted on, posted in, posted at, filed under, tagged, tags, tag archives, archives, permalink,
leave a comment, leave a reply, no comments, comments off, reblogged this, likes this, liked this, share this,
share on, pin it, follow us, contact us, about us, related posts, related searches, recent posts, privacy policy,
terms of use, all rights reserved, powered by, skip to, minutes ago, hours ago, days ago, weeks ago, months ago,
free download, download, downloads, keywords, reviews, shareware, freeware, file size, for sale, wholesale, cheap,
coupon, coupons, promo code
"""
